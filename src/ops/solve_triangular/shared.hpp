// The methods for runs of systems that share their matrix.
#pragma once

#include "ops/solve_triangular/methods.hpp"

namespace shoal::impl {

// The info of a system, from that of its run's matrices.
template <class R>
SHOAL_INLINE R shared_info(const SharedSolve& s, const R& code, const Mask<R>& b_finite) {
  const Mask<R> hidden = s.sides_first ? code > R(0) : Mask<R>{};
  return triangular_info(select(hidden & !b_finite, R(0), code), b_finite);
}

// A right-hand side in each SIMD lane or GPU thread.
template <Isa>
void solve_shared_in_lanes(Context& context, const SharedSolve& solve);
bool threads_take_sides(Context& context, const Batch& triangles, Index runs);
void solve_shared_in_threads(Context& context, const SharedSolve& solve);

// As one system with all their right-hand sides. `codes` has the info of each run's matrix alone.
void solve_side_by_side(Context& context, const TriangularSystem& system, const Batch& codes);

// The row "shared" of the table, which chooses among those.
bool shares_its_matrix(Context& context, const TriangularSystem& system);
void solve_shared(Context& context, const TriangularSystem& system);

}  // namespace shoal::impl
