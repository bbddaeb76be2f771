// The Cholesky factorization, for the C ABI and for the operations built on it.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// A = L L^H from the lower triangle of `a`. Above the diagonal, `factor` gets zeros unless `keep_upper`.
void cholesky(Context& context, const Batch& a, const Batch& factor, std::int32_t* info, bool keep_upper = false);

// Solves L L^H X = B, where L is the lower triangle of `factor`. `x` may be `b`, but not `factor`.
void cholesky_solve(Context& context, const Batch& factor, const Batch& b, const Batch& x, std::int32_t* info);

// (L L^H)^-1
void cholesky_inverse(Context& context, const Batch& factor, const Batch& inverse, std::int32_t* info);

}  // namespace shoal::impl
