// QL with a tridiagonal matrix in the registers of each GPU thread. The matrices of a warp share every sweep.
#pragma once

#include "gpu/portability.hpp"
#include "math/conventions.hpp"
#include "ops/eigh/eigh.hpp"
#include "ops/eigh/tridiagonal_ql.hpp"

namespace shoal::impl {

// Calls f(i) downwards for the couplings from n - 2 to low - 1, and for a few beyond either end.
template <int N, class F>
SHOAL_DEVICE void for_couplings(int low, int n, F f) {
  constexpr int kRun = N > 12 ? 3 : 2;  // those that are skipped together
  SHOAL_UNROLL
  for (int last = N - 2; last >= 0; last -= kRun) {
    if (last < low - 1) break;
    if (last - kRun >= n - 1) continue;
    SHOAL_UNROLL
    for (int i = last; i > last - kRun && i >= 0; --i) f(i);
  }
}

// Diagonalizes a matrix that is zero beyond order n, and calls rotate(i, c, s) for each rotation of columns i and
// i + 1. Returns whether it converged.
template <int N, class R, class Rotate>
SHOAL_DEVICE bool rows_diagonalize(R (&d)[N], R (&e)[N], int n, R floor, Rotate rotate) {
  int low = 0;  // the first coupling that any matrix of the warp has left
  SHOAL_UNROLL_BY(1)
  for (int left = kSweepsPerRow * N;; --left) {
    LeadingBlock<R> block;
    int top = N;
    for_couplings<N>(low + 1, n, [&](int i) { top = block.see(d[i], d[i + 1], e[i], floor) ? i : top; });
    low = N - int(gpu::warp_max(unsigned(N - top)));
    if (low == N || left == 0) return top == N;
    // The steps run from the zero coupling at n - 1 to that at low - 1.
    QlSweep<R> sweep(block, d[N - 1]);
    for_couplings<N>(low, n, [&](int i) { sweep.step(d, e, i), rotate(i, sweep.c, sweep.s); });
    sweep.finish(d, e, 0);
  }
}

// Writes w and info from the scaled eigenvalues d, and finds the place of entries r S + part among them. Returns
// the matrix's poison.
template <int S, class R, int N, int kRows>
SHOAL_DEVICE R write_ranked(const Eigenproblem& p, Index m, int n, int part, R (&d)[N], const Scaling<R>& scaling,
                            bool converged, int (&ranks)[kRows]) {
  R largest = 0;
  SHOAL_UNROLL
  for (int j = 0; j < N; ++j) largest = larger(largest, abs(d[j])), d[j] = j < n ? d[j] : kInfinity<R>;
  const R info = eigh_info<R>(scaling.finite(), converged, is_finite(scaling.undo(largest)));
  const R poison = info == 0 ? 0 : kNaN<R>;
  if (part == 0 && n > 0) p.info[m] = static_cast<std::int32_t>(info);
  const Matrix<R> w = p.w.matrix<R>(smaller(m, p.a.count - 1));
  SHOAL_UNROLL
  for (int r = 0; r < kRows; ++r) {
    R value = d[r * S];
    SHOAL_UNROLL
    for (int l = 1; l < S && r * S + l < N; ++l) value = part == l ? d[r * S + l] : value;
    ranks[r] = 0;
    SHOAL_UNROLL
    for (int j = 0; j < N; ++j)
      ranks[r] += int{j < r * S || (j < r * S + S && j < r * S + part) ? d[j] <= value : d[j] < value};
    const int k = ranks[r] - p.first;
    if (r * S + part < n && k >= 0 && k < p.w.rows) w(k, 0) = scaling.undo(value) + poison;
  }
  return poison;
}

}  // namespace shoal::impl
