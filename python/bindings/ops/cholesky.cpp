#include "shoal/cholesky.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Factor = shoal_cholesky_options;
using Solve = shoal_cholesky_solve_options;
using Inverse = shoal_cholesky_inverse_options;
const bool added = add<Factor>("cholesky", shoal_cholesky, {{"upper", &Factor::upper}}) &&
                   add<Solve>("cholesky_solve", shoal_cholesky_solve, {{"upper", &Solve::upper}}) &&
                   add<Inverse>("cholesky_inverse", shoal_cholesky_inverse, {{"upper", &Inverse::upper}});

}  // namespace
}  // namespace shoal::python
