#include "shoal/pivoted_qr.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

const bool added = add<shoal_pivoted_qr_options>("pivoted_qr", shoal_pivoted_qr) &&
                   add<shoal_pivoted_qr_options>("geqp3", shoal_geqp3);

}  // namespace
}  // namespace shoal::python
