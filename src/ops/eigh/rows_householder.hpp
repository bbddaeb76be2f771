// The reduction to tridiagonal form and the transformation back, with many rows or vectors in each GPU thread. Each
// thread reads the whole of a reflector from shared memory, and uses an entry for all of its rows.
#pragma once

#include "math/grading.hpp"
#include "math/reflector.hpp"
#include "ops/eigh/rows_layout.hpp"

namespace shoal::impl {

// Publishes H[k], which clears column k above its entry k - 1, from the thread whose `row` is row k.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void publish_reflector(typename L::Work& work, const T (&row)[L::kOrder], int k) {
  using R = Real<T>;
  const T head = conj(row[k - 1]);
  R tails[2] = {kIsComplex<T> ? abs_squared(imag(head)) : R(0), 0};
  SHOAL_UNROLL
  for (int j = 0; j < L::kOrder; ++j)
    if (j < k - 1) tails[j % 2] = dot_add(row[j], row[j], tails[j % 2]);
  const R tail = tails[0] + tails[1];
  const auto h = make_reflector(head, mul_add(real(head), real(head), tail), tail > kLeastSquares<R>);
  if (L::part() != k % L::kSplit) return;
  work.reduction.d[k] = real(row[k]), work.reduction.e[k - 1] = h.beta;
  SHOAL_UNROLL
  for (int j = 0; j < L::kOrder; j += L::kWide) {
    if (j > k) break;
    gpu::Packet<T, L::kWide> packet;
    SHOAL_UNROLL
    for (int l = 0; l < L::kWide; ++l) packet.at[l] = j + l < k - 1 ? conj(row[j + l]) : (j + l < k ? h.head : h.tau);
    packet.store(work.reflectors + L::reflector(k) + j);
  }
}

// Q^H A Q = tridiag(e, d, e) with Q = H[n-1] ... H[1]. Entries of d and e beyond order n are not written.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void rows_tridiagonalize(typename L::Work& work, T (&a)[L::kRows][L::kOrder], int n) {
  using R = Real<T>;
  constexpr int S = L::kSplit;
  SHOAL_UNROLL
  for (int k = L::kOrder - 1; k > 0; --k) {
    if (k >= n) continue;
    publish_reflector<L>(work, a[k / S], k);
    if (k == 1) break;  // H[1] is a phase, which leaves d[0] as it is
    gpu::sync_warp();
    const T* u = work.reflectors + L::reflector(k);
    const auto live_rows = [k](auto f) {
      SHOAL_UNROLL
      for (int r = 0; r < L::kRows; ++r)
        if (r * S < k) f(r);
    };
    // q = tau A u, and gamma = |tau|^2 u^H A u
    T q[L::kRows] = {}, own[L::kRows] = {};
    R gamma = 0;
    L::for_entries(u, k, [&](int j, T y) { live_rows([&](int r) { q[r] = mul_add(a[r][j], y, q[r]); }); });
    const T tau = u[k];
    live_rows([&](int r) {
      own[r] = (r + 1) * S <= k || L::row(r) < k ? u[L::row(r)] : T(0);
      work.reduction.product[L::row(r)] = q[r] = tau * q[r];
      gamma = dot_add(tau * own[r], q[r], gamma);
    });
    gamma = gpu::reduce_lanes<S>(gamma);
    gpu::sync_warp();
    // H^H A H = A - u q^H + (gamma u - q) u^H
    live_rows([&](int r) { q[r] = mul_add(gamma, own[r], -q[r]); });
    L::for_entries(u, k, [&](int j, T y) { live_rows([&](int r) { a[r][j] = mul_add(q[r], conj(y), a[r][j]); }); });
    L::for_entries(work.reduction.product, k,
                   [&](int j, T y) { live_rows([&](int r) { a[r][j] = mul_add(-own[r], conj(y), a[r][j]); }); });
  }
  if (L::part() == 0) work.reduction.d[0] = real(a[0][0]);
  gpu::sync_warp();
}

// From this thread's rows of z to its columns.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void rows_to_columns(typename L::Work& work, const Real<T> (&z)[L::kRows][L::kOrder],
                                  T (&x)[L::kRows][L::kOrder]) {
  constexpr int S = L::kSplit;
  SHOAL_UNROLL
  for (int c = 0; c < L::kRows; ++c) {
    if constexpr (S == 1) {
      SHOAL_UNROLL
      for (int j = 0; j < L::kOrder; ++j) x[c][j] = z[j][c];
    } else {
      gpu::sync_warp();
      SHOAL_UNROLL
      for (int e = 0; e < S * L::kRows; ++e)
        work.columns[e % S][L::row(e / S)] = z[e / S][smaller(c * S + e % S, L::kOrder - 1)];
      gpu::sync_warp();
      L::for_entries(work.columns[L::part()], L::kOrder, [&](int j, Real<T> y) { x[c][j] = y; });
    }
  }
}

// x <- Q x for each of this thread's vectors.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void rows_transform_back(const typename L::Work& work, T (&x)[L::kRows][L::kOrder], int n) {
  const auto vectors = [](auto f) {
    SHOAL_UNROLL
    for (int r = 0; r < L::kRows; ++r) f(r);
  };
  SHOAL_UNROLL
  for (int k = kIsComplex<T> ? 1 : 2; k < L::kOrder; ++k) {
    if (k >= n) continue;
    const T* u = work.reflectors + L::reflector(k);
    T sums[L::kRows] = {};
    L::for_entries(u, k, [&](int j, T y) { vectors([&](int r) { sums[r] = mul_add(conj(y), x[r][j], sums[r]); }); });
    vectors([&](int r) { sums[r] = -u[k] * sums[r]; });
    // A barrier makes the assembler load u again, where keeping it would spill.
    if ((L::kRows * L::kOrder + k) * sizeof(T) > 800) gpu::sync_warp();
    L::for_entries(u, k, [&](int j, T y) { vectors([&](int r) { x[r][j] = mul_add(sums[r], y, x[r][j]); }); });
  }
}

}  // namespace shoal::impl
