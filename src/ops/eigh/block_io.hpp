// How the kernels that give a matrix a whole block read their input and write their results.
#pragma once

#include "gpu/team.hpp"
#include "math/conventions.hpp"
#include "ops/eigh/diagonal.hpp"
#include "ops/eigh/methods.hpp"

namespace shoal::impl {

// Calls f(row, col, element) over the lower triangle, with the threads of a warp along memory. This block is one
// of `parts` that share the work.
template <class T, class F>
SHOAL_DEVICE void for_lower_triangle(const Matrix<T>& a, int n, F f, int part = 0, int parts = 1) {
  const bool by_rows = a.row_major();
  const int warps = gpu::block_size() / gpu::kWarp;
  for (int line = part * warps + gpu::warp_index(); line < n; line += parts * warps) {
    SHOAL_UNROLL_BY(4)
    for (int k = (by_rows ? 0 : line) + gpu::lane_index(); k < (by_rows ? line + 1 : n); k += gpu::kWarp) {
      const int row = by_rows ? line : k, col = by_rows ? k : line;
      f(row, col, a.hermitian(row, col));
    }
  }
}

template <class R>
struct Extents {
  R all, off_diagonal;
};

// `partial` is as for gpu::reduce_block.
template <class T, class R = Real<T>>
SHOAL_DEVICE Extents<R> block_extents(const Matrix<T>& a, int n, R* partial, int part = 0, int parts = 1) {
  Extent<R> extent;
  R off_diagonal = 0;
  for_lower_triangle(
      a, n,
      [&](int row, int col, T x) {
        extent.add(x), off_diagonal = larger(off_diagonal, row == col ? R(0) : largest_part(x));
      },
      part, parts);
  const R all = gpu::reduce_block(extent.value(), partial, gpu::Larger{});
  gpu::sync_block();
  return {all, gpu::reduce_block(off_diagonal, partial, gpu::Larger{})};
}

template <class R>
struct Survey {
  R extent;
  bool graded;
  bool set_aside;  // it is not for the calling method to solve
};

// The first look at matrix m in the methods that neither leave a diagonal matrix untouched nor have QL. A diagonal one
// gets its results at once, and a graded one of a problem that `defers` is marked for solve_deferred. Otherwise, to the
// order at which grading counts, `list` receives the sizes of the n rows.
template <class T, class R = Real<T>>
SHOAL_DEVICE Survey<R> survey_matrix(const Eigenproblem& p, Index m, int n, bool defers, R* list, Extents<R> extents) {
  const Matrix<T> a = p.a.matrix<T>(m);
  const auto [extent, off_diagonal] = extents;
  if (off_diagonal == 0 && is_finite(extent)) {
    for (int i = gpu::thread_index(); i < n; i += gpu::block_size()) list[i] = real(a(i, i));
    gpu::sync_block();
    write_diagonal_results<T>(p, m, n, list, gpu::thread_index(), gpu::block_size());
    return {extent, false, true};
  }
  if (p.a.rows > kLargestGradedEigvalshOrder) return {extent, false, false};
  const Scaling<R> scaling = lifted_scaling(extent);
  const RowSizes<R> sizes = {scaling.apply(extent)};
  bool graded = false;
  for (int i = gpu::thread_index(); i < n; i += gpu::block_size()) {
    const auto entry = [&, i](int j) { return scaling.apply(a.hermitian(i, j)); };
    graded |= sizes.small(list[i] = sizes.of(n, i, entry));
  }
  graded = gpu::block_any(graded);
  if (graded && defers && gpu::thread_index() == 0) p.info[m] = kDeferred;
  return {extent, graded, graded && defers};
}

// The component of a vector that is made real and positive.
template <class T>
struct Leading {
  T phase;
  int at;

  SHOAL_DEVICE T turned(T x, int j, Real<T> poison) const {
    x = mul_add(x, phase, filled<T>(poison));
    if constexpr (kIsComplex<T>) x.im = j == at ? poison : x.im;
    return x;
  }
};

// By a warp.
template <class T>
SHOAL_DEVICE Leading<T> find_leading(const T* x, int n) {
  using R = Real<T>;
  R largest = 0;
  SHOAL_UNROLL_BY(8)
  for (int j = gpu::lane_index(); j < n; j += gpu::kWarp) largest = larger(largest, abs_squared(x[j]));
  const R threshold = gpu::reduce_lanes<gpu::kWarp>(largest, gpu::Larger{}) * kLeadingShare<R>;
  int own = n - 1;
  SHOAL_UNROLL_BY(8)
  for (int j = gpu::lane_index(); j < n; j += gpu::kWarp) own = reaches(x[j], threshold) ? smaller(own, j) : own;
  const int at = -gpu::reduce_lanes<gpu::kWarp>(-own, gpu::Larger{});
  return {phase_of(x[at]), at};
}

// A warp fixes the phase of x and stores it as column k of v, which may be x.
template <class T>
SHOAL_DEVICE void store_vector(const T* x, int n, const Matrix<T>& v, int k, Real<T> poison) {
  const Leading<T> leading = find_leading(x, n);
  gpu::sync_warp();
  for (int j = gpu::lane_index(); j < n; j += gpu::kWarp) v.set(j, k, leading.turned(x[j], j, poison));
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
