// A team's reduction to tridiagonal form, from the last row up, and its transformation of the eigenvectors back.
// Steps stay rolled inside a chunk, so register indices are static and the code is small.
#pragma once

#include "math/grading.hpp"
#include "math/reflector.hpp"
#include "ops/eigh/team_layout.hpp"

namespace shoal::impl {

// Q^H A Q = tridiag(e, d, e) with Q = H[n-2] ... H[0], where H[k] clears column k + 1 above its entry k.
// `x` is this row's entry in column n - 1. Rows and columns past the matrix's own order are zero.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void team_tridiagonalize(typename L::Shared& s, T (&row)[L::kOwned], T x, int n) {
  using R = Real<T>;
  using Team = typename L::Team;
  constexpr int S = L::kSplit, kChunk = L::kChunk;
  const int i = L::row();
  const bool writer = L::part() == 0;
  gpu::for_constants<L::kOrder - kChunk, -1, -kChunk>([&](auto chunk) {
    constexpr int kBase = decltype(chunk)::value, kEnd = kBase + kChunk;
    SHOAL_UNROLL_BY(1)
    for (int k = smaller(kEnd - 1, n - 2); k >= kBase; --k) {
      if (i == k + 1 && writer) s.d[i] = real(x);
      x = i <= k ? x : T(0);
      if (i < kEnd && writer) s.reduction.column[i] = x;
      const R squares = Team::template reduce<S>(abs_squared(x), s.sums[0]);
      const auto h = make_reflector(s.reduction.column[k], squares, squares > kLeastSquares<R>);
      const T u = i == k ? h.head : x;
      T* reflector = L::reflector(s, kBase, k);
      if (i < kEnd && writer) reflector[i] = u;
      if (i == k && writer) s.e[k] = h.beta, s.tau[k] = h.tau;

      // q = tau A u, from the column as it was published: u = x - beta e[k].
      const bool active = Team::kWarps == 1 || gpu::warp_index() * (gpu::kWarp / S) <= k;
      T sums[2] = {T(0), T(0)}, next = T(0);
      if (active) {
        L::template for_owned<kEnd>(s.reduction.column,
                                    [&](int l, T y) { sums[l % 2] = mul_add(row[l], y, sums[l % 2]); });
        SHOAL_UNROLL
        for (int l = kBase / S; l < kEnd / S; ++l) next = L::index(l) == k ? row[l] : next;
      }
      next = gpu::reduce_lanes<S>(next);
      const T product = mul_add(-h.beta, next, gpu::reduce_lanes<S>(sums[0] + sums[1]));
      const T q = i <= k ? h.tau * product : T(0);
      if (i < kEnd && writer) s.reduction.product[i] = q;
      const R gamma = Team::template reduce<S>(dot_add(h.tau * u, q, R(0)), s.sums[1]);

      // H^H A H = A - u q^H + (gamma u - q) u^H with gamma = |tau|^2 u^H A u, which needs no third barrier.
      const T w = mul_add(gamma, u, -q);
      x = mul_add(w, conj(h.head), mul_add(-u, conj(s.reduction.product[k]), next));
      if (active) {
        L::template for_owned<kEnd>(s.reduction.product, [&](int l, T y) { row[l] = mul_add(-u, conj(y), row[l]); });
        L::template for_owned<kEnd>(reflector, [&](int l, T y) { row[l] = mul_add(w, conj(y), row[l]); });
      }
    }
  });
  if (i == 0 && writer) s.d[0] = real(x);
  Team::sync();
}

// x <- Q x
template <class L, class T = typename L::Element>
SHOAL_DEVICE void team_transform_back(typename L::Shared& s, T (&x)[L::kOwned], int n) {
  gpu::for_constants<0, L::kOrder, L::kChunk>([&](auto chunk) {
    constexpr int kBase = decltype(chunk)::value, kEnd = kBase + L::kChunk;
    SHOAL_UNROLL_BY(1)
    for (int k = kBase; k < smaller(kEnd, n - 1); ++k) {
      const T* u = L::reflector(s, kBase, k);
      T sums[2] = {T(0), T(0)};
      L::template for_owned<kEnd>(u, [&](int l, T y) { sums[l % 2] = mul_add(conj(y), x[l], sums[l % 2]); });
      const T factor = -s.tau[k] * gpu::reduce_lanes<L::kSplit>(sums[0] + sums[1]);
      // A barrier makes the assembler load u again, where keeping it would spill.
      if constexpr ((L::kOwned + kEnd / L::kSplit) * sizeof(T) > L::kRegisterBytes) gpu::sync_warp();
      L::template for_owned<kEnd>(u, [&](int l, T y) { x[l] = mul_add(factor, y, x[l]); });
    }
  });
}

}  // namespace shoal::impl
