// Cyclic Jacobi for one lane. a[i][j], j < i, is the strict lower triangle, d the diagonal, and z[k] vector k.
#pragma once

#include "core/checkpoint.hpp"
#include "math/rotation.hpp"
#include "ops/eigh/conventions.hpp"

namespace shoal::impl {

// When to stop, for a scaled matrix.
template <class R>
struct JacobiLimits {
  R off_squared;  // converged once the squares of the strict lower triangle sum to at most this
  R negligible;   // the squared size of an entry that is not worth a rotation
  int sweeps;

  SHOAL_INLINE JacobiLimits(const Iteration& iteration, int n, const R& norm_squared)
      : sweeps(iteration.max_sweeps != 0 ? iteration.max_sweeps : 60) {
    const auto tol = larger(static_cast<Number<R>>(smaller(iteration.tol, 1.0)), kEps<R>);
    off_squared = norm_squared * R(tol * tol / 2);
    // Rotating only what could keep the sum above its limit also keeps every square a normal number.
    negligible = norm_squared * R(kEps<R> * kEps<R> / Number<R>(2 * Index{n} * n));
  }
};

template <class R>
SHOAL_INLINE R off_diagonal_squares(auto n, const auto& a) {
  R sum = 0;
  SHOAL_UNROLL
  for (int i = 1; i < n; ++i) {
    SHOAL_UNROLL
    for (int j = 0; j < n; ++j) {
      if (j == i) break;
      sum = dot_add(a[i][j], a[i][j], sum);
    }
  }
  return sum;
}

// A <- J^H A J and Z <- Z J for the rotation J of columns p < q.
template <class E>
SHOAL_INLINE void rotate_pair(auto n, auto& a, Real<E>* d, auto& z, bool vectors, int p, int q, const Mask<E>& turn) {
  const JacobiRotation<E> rotation = jacobi_rotation(d[p], d[q], a[q][p], turn);
  d[p] -= rotation.shift, d[q] += rotation.shift;
  a[q][p] = select(turn, E(Real<E>(0)), a[q][p]);
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    if (vectors) rotation.apply(z[p][j], z[q][j]);
    if (j == p || j == q) continue;
    E x = j > p ? a[j][p] : conj(a[p][j]), y = j > q ? a[j][q] : conj(a[q][j]);
    rotation.apply(x, y);
    j > p ? a[j][p] = x : a[p][j] = conj(x);
    j > q ? a[j][q] = y : a[q][j] = conj(y);
  }
}

// Returns where it converged. A lane that has is left as it is while the others go on.
template <class E, class R = Real<E>>
SHOAL_INLINE Mask<R> jacobi(auto n, auto& a, R* d, auto& z, bool vectors, const Iteration& iteration) {
  R off = off_diagonal_squares<R>(n, a), norm_squared = off + off;
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    norm_squared = mul_add(d[i], d[i], norm_squared);
    SHOAL_UNROLL
    for (int j = 0; j < n && vectors; ++j) z[i][j] = R(i == j ? 1 : 0);
  }
  const JacobiLimits<R> limits(iteration, n, norm_squared);
  int rounds = 1;
  while (rounds < n) rounds *= 2;
  SHOAL_UNROLL_BY(1)
  for (int sweep = 0; sweep < limits.sweeps && any(off > limits.off_squared); ++sweep) {
    const R threshold = select(off > limits.off_squared, limits.negligible, R(kInfinity<R>));
    // The pairs of a round are disjoint, so their square roots overlap.
    SHOAL_UNROLL
    for (int round = 1; round < rounds; ++round) {
      checkpoint(Index{n} * n);
      SHOAL_UNROLL
      for (int p = 0; p < n; ++p)
        if (const int q = p ^ round; p < q && q < n)
          rotate_pair<E>(n, a, d, z, vectors, p, q, abs_squared(a[q][p]) > threshold);
    }
    off = off_diagonal_squares<R>(n, a);
  }
  return off <= limits.off_squared;
}

// From the lower triangle of a to the eigenvalues d and the vectors z[k]. Returns info.
template <class E, class R = Real<E>>
SHOAL_INLINE R solve_by_jacobi(auto n, auto& a, R* d, auto& z, const Eigenproblem& p, bool vectors, bool fix_phase) {
  const Scaling<R> scaling = scale_hermitian(n, a, d);
  const Mask<R> converged = jacobi<E>(n, a, d, z, vectors, p.iteration);
  return finish_eigenpairs(n, d, z, vectors, fix_phase, scaling, converged, p);
}

}  // namespace shoal::impl
