#include "shoal/expm.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

const bool added =
    add<shoal_expm_options>("expm", shoal_expm) && add<shoal_expm_options>("expm_derivative", shoal_expm_derivative);

}  // namespace
}  // namespace shoal::python
