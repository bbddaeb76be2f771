#include "shoal/gradients.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_gradient_options;
const bool added = [] {
  const std::vector<Field<Options>> fields = {
      {"upper", &Options::upper}, {"unit_diagonal", &Options::unit_diagonal}, {"singular", &Options::singular}};
  return add("cholesky_gradient", shoal_cholesky_gradient, fields) &&
         add("solve_triangular_gradient", shoal_solve_triangular_gradient, fields) &&
         add<Options>("rotation_gradient", shoal_rotation_gradient) && add("check_ties", shoal_check_ties, fields);
}();

}  // namespace
}  // namespace shoal::python
