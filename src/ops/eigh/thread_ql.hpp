// Householder's reduction and QL with a whole matrix, of exactly order N, in the registers of one GPU thread.
// a[i][j], j < i, is the strict lower triangle, d the diagonal, and z[k] vector k.
#pragma once

#include "math/reflector.hpp"
#include "math/rotation.hpp"
#include "ops/common/eigenpairs.hpp"
#include "ops/eigh/lane_sorting.hpp"
#include "ops/eigh/rows_ql.hpp"

namespace shoal::impl {

// Calls f(j) for j < count. Once unrolled, `count` must be a constant.
template <int N, class F>
SHOAL_DEVICE void for_first(int count, F f) {
  SHOAL_UNROLL
  for (int j = 0; j < N; ++j)
    if (j < count) f(j);
}

// A single real entry needs no reflector.
template <class T>
inline constexpr int kShortestReflector = kIsComplex<T> ? 1 : 2;

// Q^H A Q = tridiag(e, d, e) with Q = H[N-1] ... H[1], H[k] = I - tau[k] u u^H, and u left in row k of a.
template <class T, int N, class R = Real<T>>
SHOAL_DEVICE void thread_tridiagonalize(T (&a)[N][N], R (&d)[N], R (&e)[N], T (&tau)[N]) {
  SHOAL_UNROLL
  for (int k = N - 1; k >= kShortestReflector<T>; --k) {
    T(&u)[N] = a[k];
    for_first<N>(k, [&](int j) { u[j] = conj(u[j]); });
    R tail = abs_squared(imag(u[k - 1]));
    for_first<N>(k - 1, [&](int j) { tail = dot_add(u[j], u[j], tail); });
    const auto h = make_reflector(u[k - 1], mul_add(real(u[k - 1]), real(u[k - 1]), tail), tail > kLeastSquares<R>);
    e[k - 1] = h.beta, u[k - 1] = h.head, tau[k] = h.tau;
    if (k == 1) break;  // H[1] is a phase, which leaves d[0] as it is
    // H^H A H = A + u w^H + w u^H, w = (|tau|^2 u^H A u / 2) u - tau A u
    T w[N], dot = T(0);
    for_first<N>(k, [&](int i) {
      T sum = u[i] * d[i];
      for_first<N>(k, [&](int j) { sum = j == i ? sum : mul_add(j < i ? a[i][j] : conj(a[j][i]), u[j], sum); });
      w[i] = h.tau * sum, dot = mul_add(u[i], conj(w[i]), dot);
    });
    const R gamma = real(h.tau * dot) * R(0.5);
    for_first<N>(k, [&](int i) {
      w[i] = mul_add(gamma, u[i], -w[i]), d[i] = dot_add(u[i] + u[i], w[i], d[i]);
      for_first<N>(i, [&](int j) { a[i][j] = mul_add(u[i], conj(w[j]), mul_add(w[i], conj(u[j]), a[i][j])); });
    });
  }
  if constexpr (!kIsComplex<T>) e[0] = a[1][0];
  e[N - 1] = 0;
}

// The columns of Q. H[k] touches only the leading k x k block, whose last row and column are still the identity's.
template <class T, int N>
SHOAL_DEVICE void thread_basis(const T (&a)[N][N], const T (&tau)[N], T (&z)[N][N]) {
  SHOAL_UNROLL
  for (int l = 0; l < N * N; ++l) z[l / N][l % N] = T(l / N == l % N ? 1 : 0);
  SHOAL_UNROLL
  for (int k = kShortestReflector<T>; k < N; ++k) {
    for_first<N>(k, [&](int c) {
      T sum = c == k - 1 ? conj(a[k][c]) : T(0);
      for_first<N>(c == k - 1 ? 0 : k - 1, [&](int j) { sum = mul_add(conj(a[k][j]), z[c][j], sum); });
      sum = -tau[k] * sum;
      for_first<N>(k, [&](int j) { z[c][j] = mul_add(sum, a[k][j], z[c][j]); });
    });
  }
}

// As solve_by_jacobi. The whole warp must call it.
template <class T, int N, class R = Real<T>>
SHOAL_DEVICE R solve_by_ql(T (&a)[N][N], R (&d)[N], T (&z)[N][N], const Eigenproblem& p, bool vectors, bool fix_phase) {
  constexpr Fixed<N> kN;
  R e[N], origins[N];
  T tau[N];
  const auto [scaling, largest] = scale_hermitian(kN, a, d);
  const bool graded = measure_rows(kN, Rows<T>{a[0], N}, d, RowSizes<R>{largest}, e), sorts = gpu::warp_any(graded);
  if (sorts) sort_rows(kN, Rows<T>{a[0], N}, d, graded, e, origins);
  thread_tridiagonalize(a, d, e, tau);
  if (vectors) thread_basis(a, tau, z);
  const bool converged = rows_diagonalize(d, e, N, coupling_floor(graded, largest), [&](int i, R c, R s) {
    for_first<N>(vectors ? N : 0, [&](int j) {
      const T x = z[i][j], y = z[i + 1][j];
      z[i][j] = mul_add(-s, y, x * c), z[i + 1][j] = mul_add(s, x, y * c);
    });
  });
  if (vectors && sorts) unsort_components(kN, Rows<T>{z[0], N}, origins);
  return finish_eigenpairs(kN, d, z, vectors, fix_phase, scaling, converged, p);
}

}  // namespace shoal::impl
