// The textbook's loops (Golub and Van Loan, Matrix Computations, sections 3.1, 3.4 and 4.2), without checks or scaling.
// They compute the matrices whose info is not zero, and replace that by LAPACK's.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Of the lower triangles. The upper ones of `factor` become zero.
void redo_cholesky(Context& context, const Batch& a, const Batch& factor, bool accept_nan, std::int32_t* info);

void redo_lu_factor(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, bool pivoting,
                    std::int32_t* info);

// `pivots` is work space.
void redo_inverse(Context& context, const Batch& a, const Batch& inverse, const Batch& pivots, std::int32_t* info);

// P L U X = B, or L U P^T X = B. Each of the three factors may be absent.
struct Substitution {
  Batch b, x, lower, upper, pivots;
  bool unit_lower = false, unit_upper = false, pivots_last = false;
};
void redo_solve(Context& context, const Substitution& system, std::int32_t* info);

}  // namespace shoal::impl
