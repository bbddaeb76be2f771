// LU factorization and the operations built on it. They take any views, and shoal/lu.h says what each does.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

void lu_factor(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, std::int32_t* info,
               bool pivoting = true);

// `p` may be absent.
void lu(Context& context, const Batch& a, const Batch& p, const Batch& l, const Batch& u, std::int32_t* info,
        bool pivoting = true);

// Solves A X = B, or A^T X = B if `transposed`. On the CPU the pivots must be in range.
// An absent `b` is the identity, unless `transposed`.
void lu_solve(Context& context, const Batch& lu, const Batch& pivots, const Batch& b, const Batch& x,
              std::int32_t* info, bool transposed = false);

// An absent `b` is the identity.
void solve(Context& context, const Batch& a, const Batch& b, const Batch& x, std::int32_t* info);

// `value` receives the determinant, or its sign if `logarithm` is present.
void determinant(Context& context, const Batch& a, const Batch& value, const Batch& logarithm, std::int32_t* info);

}  // namespace shoal::impl
