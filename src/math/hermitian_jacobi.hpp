// Cyclic Jacobi for one lane. a[i][j], j < i, is the strict lower triangle, d the diagonal, and z[k] vector k.
// Rutishauser, "The Jacobi method for real symmetric matrices", Numer. Math. 9, 1966.
#pragma once

#include "core/call.hpp"
#include "core/checkpoint.hpp"
#include "math/grading.hpp"
#include "math/rotation.hpp"

namespace shoal::impl {

// The iteration goes on while the matrix is coarse, off(A) > tol |A|, and then while any entry is too large for its own
// row and column, |a_pq| > 8 eps sqrt(|a_pp a_qq|). A caller's `tol` above eps asks for the first alone.
template <class R>
struct JacobiLimits {
  using N = Number<R>;
  R off_squared;  // coarse while the squares of the strict lower triangle sum to more
  R negligible;   // the square of an entry that cannot keep it so
  N turn_tol;     // nor can one that is this small against its row and column
  int sweeps;
  bool relative;

  SHOAL_INLINE JacobiLimits(const Iteration& iteration, int n, const R& norm_squared)
      : turn_tol(kEps<R> / N(n)),
        sweeps(iteration.max_sweeps != 0 ? iteration.max_sweeps : 60),
        relative(iteration.tol <= kEps<R>) {
    const N tol = larger(static_cast<N>(smaller(iteration.tol, 1.0)), kEps<R>);
    off_squared = norm_squared * R(tol * tol / 2), negligible = norm_squared * R(turn_tol * turn_tol / 2);
  }

  // The floors keep every square that a rotation meets a normal number.
  template <class E>
  SHOAL_INLINE Mask<R> too_large(const E& entry, const R& top, const R& bottom) const {
    return couples(abs_squared(entry), top, bottom, R(kSmallestNormal<R>), 8 * kEps<R>);
  }
  template <class E>
  SHOAL_INLINE Mask<R> worth_turning(const E& entry, const R& top, const R& bottom) const {
    return couples(abs_squared(entry), top, bottom, R(kSmallestNormal<R>), turn_tol);
  }
};

template <class R>
SHOAL_INLINE Mask<R> any_too_large(auto n, const auto& a, const R* d, const JacobiLimits<R>& limits) {
  Mask<R> found{};
  SHOAL_UNROLL
  for (int i = 1; i < n; ++i) {
    SHOAL_UNROLL
    for (int j = 0; j < n; ++j) {
      if (j == i) break;
      found = found | limits.too_large(a[i][j], d[j], d[i]);
    }
  }
  return found;
}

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

// Rotates each pair for which turns(p, q). Those of a round are disjoint, so their square roots overlap.
template <class E>
SHOAL_INLINE void jacobi_sweep(auto n, auto& a, Real<E>* d, auto& z, bool vectors, auto turns) {
  int rounds = 1;
  while (rounds < n) rounds *= 2;
  SHOAL_UNROLL
  for (int round = 1; round < rounds; ++round) {
    checkpoint(Index{n} * n);
    SHOAL_UNROLL
    for (int p = 0; p < n; ++p)
      if (const int q = p ^ round; p < q && q < n) rotate_pair<E>(n, a, d, z, vectors, p, q, turns(p, q));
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
  int left = limits.sweeps;
  // In a GPU thread's smallest rotations the relative test shows, and a coarse matrix has no need of it.
  if constexpr (!std::is_integral_v<decltype(n)>) {
    SHOAL_UNROLL_BY(1)
    for (; n <= 4 && !(kIsComplex<E> && vectors) && left > 0 && off > limits.off_squared; --left) {
      jacobi_sweep<E>(n, a, d, z, vectors, [&](int p, int q) { return abs_squared(a[q][p]) > limits.negligible; });
      off = off_diagonal_squares<R>(n, a);
    }
  }
  SHOAL_UNROLL_BY(1)
  for (;; --left) {
    Mask<R> going = off > limits.off_squared;
    if (limits.relative && any(!going)) going = going | any_too_large(n, a, d, limits);
    if (left == 0 || !any(going)) return !going;
    jacobi_sweep<E>(n, a, d, z, vectors, [&](int p, int q) __attribute__((always_inline)) {
      return going & limits.worth_turning(a[q][p], d[p], d[q]);
    });
    off = off_diagonal_squares<R>(n, a);
  }
}

}  // namespace shoal::impl
