// Triangular systems, for the C ABI and for the operations built on them.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Solves A X = B, where A is the `triangle` of `a`. Other sides and transposes are views. `x` may be `b`, but not `a`.
// If `info` is null nothing is checked, and NaN and Inf spread as they do in BLAS.
void solve_triangular(Context& context, const Batch& a, const Batch& b, const Batch& x, std::int32_t* info,
                      Part triangle, bool unit_diagonal = false);

// Whether solve_triangular will take the systems that share a matrix of `a` together, and so be much faster.
bool gains_from_sharing(const Context& context, const Batch& a, const Batch& b);
// Whether, on a GPU, it will take one right-hand side after another, so that a kernel which fuses such solves pays.
bool solves_by_vectors(const Context& context, const Batch& a, const Batch& b);

}  // namespace shoal::impl
