// The eigenpairs of the matrix in one lane, be it of a CPU or a GPU: Jacobi's method, and what follows any method.
#pragma once

#include "math/conventions.hpp"
#include "math/hermitian_jacobi.hpp"
#include "math/sort.hpp"
#include "ops/common/eigenproblem.hpp"

namespace shoal::impl {

template <class R>
SHOAL_INLINE void sort_ascending(auto n, R* d, auto& z, bool vectors) {
  sorting_network(n, [&](int i, int j) __attribute__((always_inline)) {
    const Mask<R> swap = d[j] < d[i];
    swap_where(swap, d[i], d[j]);
    if (!vectors) return;
    SHOAL_UNROLL
    for (int k = 0; k < n; ++k) swap_where(swap, z[i][k], z[j][k]);
  });
}

// NaN where a matrix with this info returns no numbers, else 0.
template <class R>
SHOAL_INLINE R poison_for(const R& info, const Eigenproblem& p) {
  const R kept = Number<R>(p.keeps(SHOAL_INFO_NO_CONVERGENCE) ? SHOAL_INFO_NO_CONVERGENCE : 0);
  return select((info == R(0)) | (info == kept), R(0), R(kNaN<R>));
}

// Turns the scaled eigenvalues d and vectors z into the results, and returns info. Entries of d from p.a.rows on are
// padding, whose vectors are zero in the rows that count. Without `fix_phase`, the vectors are only sorted.
template <class R>
SHOAL_INLINE R finish_eigenpairs(auto n, R* d, auto& z, bool vectors, bool fix_phase, const Scaling<R>& scaling,
                                 const Mask<R>& converged, const Eigenproblem& p) {
  Mask<R> in_range = scaling.finite();
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    in_range = in_range & is_finite(scaling.undo(d[i]));
    if (i >= p.a.rows) d[i] = kInfinity<R>;
  }
  if (p.sort) sort_ascending(n, d, z, vectors);
  const R info = eigh_info<R>(scaling.finite(), converged, in_range);
  const R poison = poison_for(info, p);
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    d[i] = scaling.undo(d[i]) + poison;
    if (vectors && fix_phase) finish_vector(n, &z[i][0], poison);
  }
  return info;
}

// From the lower triangle of a to the eigenvalues d and the vectors z[k]. Returns info.
template <class E, class R = Real<E>>
SHOAL_INLINE R solve_by_jacobi(auto n, auto& a, R* d, auto& z, const Eigenproblem& p, bool vectors, bool fix_phase) {
  const Scaling<R> scaling = scale_hermitian(n, a, d).scaling;
  const Mask<R> converged = jacobi<E>(n, a, d, z, vectors, p.iteration);
  return finish_eigenpairs(n, d, z, vectors, fix_phase, scaling, converged, p);
}

}  // namespace shoal::impl
