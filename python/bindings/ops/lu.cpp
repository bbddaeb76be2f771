#include "shoal/lu.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Factor = shoal_lu_options;
using Solve = shoal_lu_solve_options;
const bool added =
    add<Factor>("lu_factor", shoal_lu_factor, {{"no_pivoting", &Factor::no_pivoting}}) &&
    add<Factor>("lu", shoal_lu, {{"no_pivoting", &Factor::no_pivoting}}) &&
    add<Solve>("lu_solve", shoal_lu_solve, {{"transpose", &Solve::transpose}, {"adjoint", &Solve::adjoint}}) &&
    add<shoal_solve_options>("solve", shoal_solve) && add<shoal_inv_options>("inv", shoal_inv) &&
    add<shoal_det_options>("det", shoal_det) && add<shoal_det_options>("slogdet", shoal_slogdet);

}  // namespace
}  // namespace shoal::python
