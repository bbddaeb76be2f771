// How the kernels that give a matrix a whole block read their input and write their results.
#pragma once

#include "gpu/team.hpp"
#include "ops/eigh/conventions.hpp"

namespace shoal::impl {

// Calls f(row, col, element) over the lower triangle, with the threads of a warp along memory.
template <class T, class F>
SHOAL_DEVICE void for_lower_triangle(const Matrix<T>& a, int n, F f) {
  const bool by_rows = a.row_major();
  for (int line = gpu::warp_index(); line < n; line += gpu::block_size() / gpu::kWarp) {
    SHOAL_UNROLL_BY(4)
    for (int k = (by_rows ? 0 : line) + gpu::lane_index(); k < (by_rows ? line + 1 : n); k += gpu::kWarp) {
      const int row = by_rows ? line : k, col = by_rows ? k : line;
      f(row, col, a.hermitian(row, col));
    }
  }
}

template <class T>
SHOAL_DEVICE Scaling<Real<T>> block_scaling(const Matrix<T>& a, int n, Real<T>* partial) {
  Extent<Real<T>> extent;
  for_lower_triangle(a, n, [&](int /*row*/, int /*col*/, T x) { extent.add(x); });
  return Scaling<Real<T>>(gpu::reduce_block(extent.value(), partial, gpu::Larger{}));
}

// A warp fixes the phase of x and stores it as column k of v, which may be x.
template <class T>
SHOAL_DEVICE void store_vector(const T* x, int n, const Matrix<T>& v, int k, Real<T> poison) {
  using R = Real<T>;
  const int lane = gpu::lane_index();
  R largest = 0;
  for (int j = lane; j < n; j += gpu::kWarp) largest = larger(largest, abs_squared(x[j]));
  const R threshold = gpu::reduce_lanes<gpu::kWarp>(largest, gpu::Larger{}) * kLeadingShare<R>;
  int own = lane;
  while (own < n && !reaches(x[own], threshold)) own += gpu::kWarp;
  const int at = smaller(-gpu::reduce_lanes<gpu::kWarp>(-own, gpu::Larger{}), n - 1);
  const T phase = phase_of(x[at]);
  gpu::sync_warp();
  for (int j = lane; j < n; j += gpu::kWarp) {
    T y = mul_add(x[j], phase, filled<T>(poison));
    if constexpr (kIsComplex<T>) y.im = j == at ? poison : y.im;
    v.set(j, k, y);
  }
}

// Writes matrix m's results from its scaled eigenvalues d and their vectors, the rows of z, and sorts them on the way
// if `sort`. This block is one of `parts` that share the work.
template <class T, class R = Real<T>>
SHOAL_DEVICE void block_finish(const Eigenproblem& p, Index m, int n, const R* d, Rows<T> z, const Scaling<R>& scaling,
                               bool converged, bool sort, int part = 0, int parts = 1) {
  bool overflows = false;
  for (int j = gpu::thread_index(); j < n; j += gpu::block_size()) overflows |= !is_finite(scaling.undo(d[j]));
  const auto info = static_cast<std::int32_t>(eigh_info<R>(scaling.finite(), converged, !gpu::block_any(overflows)));
  const R poison = p.keeps(info) ? 0 : kNaN<R>;
  if (gpu::thread_index() == 0 && part == 0) p.info[m] = info;
  const int warps = gpu::block_size() / gpu::kWarp;
  for (int j = part * warps + gpu::warp_index(); j < n; j += parts * warps) {
    int before = 0;
    for (int i = gpu::lane_index(); i < n && sort; i += gpu::kWarp) before += d[i] < d[j] || (d[i] == d[j] && i < j);
    const int k = (sort ? gpu::reduce_lanes<gpu::kWarp>(before) : j) - p.first;
    if (k < 0 || k >= p.w.rows) continue;
    if (gpu::lane_index() == 0) p.w.matrix<R>(m)(k, 0) = scaling.undo(d[j]) + poison;
    if (p.v) store_vector(z[j], n, p.v.matrix<T>(m), k, poison);
  }
}

}  // namespace shoal::impl
