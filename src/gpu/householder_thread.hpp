// The results of a QR factorization that one thread holds, with or without pivots.
#pragma once

#include "gpu/staging.hpp"
#include "math/householder.hpp"

namespace shoal::impl::gpu {

// Stores those of the problem's tau, q, r and factors that it asks for. `a` holds the factors, by columns.
template <class T, int N, class Problem>
SHOAL_DEVICE void store_factors(const Stage<T, N * N>& stage, const Problem& p, T (&a)[N][N], T (&tau)[1][N],
                                Real<T> info) {
  constexpr Fixed<N> kOrder;
  if (p.tau) stage.store(p.tau, tau);
  if (p.q) {
    T q[N][N];
    multiply_columns(kOrder, kOrder, kOrder, a, tau[0], q, ProductOfQ::form_q);
    stage.store(p.q, q);
  }
  if (p.r) {
    SHOAL_UNROLL
    for (int j = 0; j < N; ++j) clear_below_diagonal(kOrder, j, a[j], info);
  }
  stage.store(p.r ? p.r : p.factors, a);
}

}  // namespace shoal::impl::gpu
