// Triangular systems, for the C ABI and for the operations built on them.
#pragma once

#include <functional>

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Solves A X = B, where A is the `triangle` of `a`. Other sides and transposes are views. `x` may be `b`, but not `a`.
// If `info` is null nothing is checked, and NaN and Inf spread as they do in BLAS.
void solve_triangular(Context& context, const Batch& a, const Batch& b, const Batch& x, std::int32_t* info,
                      Part triangle, bool unit_diagonal = false);

// Calls solve(a, first, length) over the batch, for a solver that writes `x` while it still reads `a`. If the two are
// the same view, it gets chunks of a copy of `a`.
void apart_from_output(Context& context, const Batch& a, const Batch& x,
                       const std::function<void(const Batch&, Index, Index)>& solve);

}  // namespace shoal::impl
