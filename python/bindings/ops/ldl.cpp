#include "shoal/ldl.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_ldl_options;
const std::vector<Field<Options>> fields = {{"hermitian", &Options::hermitian}, {"upper", &Options::upper}};
const bool added = add("ldl_factor", shoal_ldl_factor, fields) && add("ldl_solve", shoal_ldl_solve, fields);

}  // namespace
}  // namespace shoal::python
