// QL in the registers of GPU threads. The threads of a matrix run the same iteration on their own copies of d and e, so
// they exchange nothing, and a rotation costs each of them four operations for each of its rows of z.
#pragma once

#include "gpu/portability.hpp"
#include "ops/eigh/tridiagonal_ql.hpp"

namespace shoal::impl {

// Diagonalizes a matrix that is zero beyond order n, and calls rotate(i, c, s) for each rotation of columns i and
// i + 1. The matrices of a warp share every sweep. Returns whether this one converged.
template <int N, class R, class Rotate>
SHOAL_DEVICE bool rows_diagonalize(R (&d)[N], R (&e)[N], int n, R floor, Rotate rotate) {
  constexpr int kRun = N > 12 ? 3 : 2;  // the steps that are skipped together
  SHOAL_UNROLL_BY(1)
  for (int left = kSweepsPerRow * N;; --left) {
    LeadingBlock<R> block;
    int top = N;
    SHOAL_UNROLL
    for (int i = N - 2; i >= 0; --i) top = block.see(d[i], d[i + 1], e[i], floor) ? i : top;
    const int low = N - int(gpu::warp_max(unsigned(N - top)));
    if (low == N || left == 0) return top == N;
    // The steps run from the zero coupling at n - 1 to that at low - 1.
    QlSweep<R> sweep(block, d[N - 1]);
    SHOAL_UNROLL
    for (int last = N - 2; last >= 0; last -= kRun) {
      if (last < low - 1 || last - kRun >= n - 1) continue;
      SHOAL_UNROLL
      for (int i = last; i > last - kRun && i >= 0; --i) sweep.step(d, e, i), rotate(i, sweep.c, sweep.s);
    }
    sweep.finish(d, e, 0);
  }
}

}  // namespace shoal::impl
