#include "shoal/ieee.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Cholesky = shoal_ieee_cholesky_options;
using CholeskySolve = shoal_cholesky_solve_options;
using LuSolve = shoal_lu_solve_options;
using Triangular = shoal_solve_triangular_options;
// JAX checks a call against the plain entry, which ignores a name that starts with "_".
const bool added =
    add<Cholesky>("ieee_cholesky", shoal_ieee_cholesky,
                  {{"upper", &Cholesky::upper}, {"_accept_nan", &Cholesky::accept_nan}}) &&
    add<CholeskySolve>("ieee_cholesky_solve", shoal_ieee_cholesky_solve, {{"upper", &CholeskySolve::upper}}) &&
    add<shoal_lu_options>("ieee_lu_factor", shoal_ieee_lu_factor) &&
    add<shoal_inv_options>("ieee_inv", shoal_ieee_inv) &&
    add<LuSolve>("ieee_lu_solve", shoal_ieee_lu_solve,
                 {{"transpose", &LuSolve::transpose}, {"adjoint", &LuSolve::adjoint}}) &&
    add<Triangular>("ieee_solve_triangular", shoal_ieee_solve_triangular,
                    {{"upper", &Triangular::upper},
                     {"right", &Triangular::right},
                     {"transpose", &Triangular::transpose},
                     {"adjoint", &Triangular::adjoint},
                     {"unit_diagonal", &Triangular::unit_diagonal}});

}  // namespace
}  // namespace shoal::python
