#include "shoal/eig.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

// The types of an entry's results follow from those of its inputs, so the complex form is an entry of its own.
using Schur = shoal_schur_options;
const bool added = add<shoal_eig_options>("eig", shoal_eig) && add<Schur>("schur", shoal_schur) &&
                   add<Schur>("complex_schur", shoal_schur);

}  // namespace
}  // namespace shoal::python
