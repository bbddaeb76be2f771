// Unblocked Gaussian elimination by one block, on a column-major matrix in global memory.
#pragma once

#include "gpu/team.hpp"
#include "ops/lu/methods.hpp"
#include "ops/lu/pivot.hpp"

namespace shoal::impl {

inline constexpr int kPanelWidth = 16, kPanelThreads = 512;

template <class T>
struct PanelShared {
  Real<T> sizes[kPanelThreads / gpu::kWarp];
  int rows[kPanelThreads / gpu::kWarp];
};

// The first of rows k, k + 1, ... whose entry in column k is the largest; k if all are NaN.
template <class T>
SHOAL_DEVICE int find_pivot_in_memory(const Matrix<T>& a, int rows, int k) {
  auto& shared = *gpu::shared_memory<PanelShared<T>>();
  Real<T> own = -1;
  int row = k;
  for (int i = k + gpu::thread_index(); i < rows; i += kPanelThreads)
    if (const Real<T> size = pivot_size(a(i, k)); size > own) own = size, row = i;
  const Real<T> largest = gpu::reduce_block(own, shared.sizes, gpu::Larger{});
  return -gpu::reduce_block(own == largest ? -row : -rows, shared.rows, gpu::Larger{});
}

// Factors columns first ... last - 1 of matrix m of p.lu, and touches no others. An info of 0 takes the first zero
// pivot.
template <class T>
SHOAL_DEVICE void eliminate_in_memory(const Elimination& p, Index m, int first, int last) {
  const Matrix<T> a = p.lu.matrix<T>(m);
  const int rank = gpu::thread_index(), rows = p.lu.rows;
  for (int k = first; k < smaller(last, rows); ++k) {
    const int other = p.pivoting ? find_pivot_in_memory(a, rows, k) : k;
    for (int j = first + rank; j < last; j += kPanelThreads) {
      const T displaced = a(k, j);
      a(k, j) = a(other, j), a(other, j) = displaced;
    }
    gpu::sync_block();
    if (rank == 0) {
      p.pivots.matrix<std::int32_t>(m)(k, 0) = other + 1;
      if (largest_part(a(k, k)) == 0 && p.info[m] == 0) p.info[m] = k + 1;
    }
    const PivotDivisor<T> divide(a(k, k));
    for (int i = k + 1 + rank; i < rows; i += kPanelThreads) {
      const T factor = divide(a(i, k));
      for (int base = k + 1; base < last; base += kPanelWidth) {
        T updated[kPanelWidth];
        SHOAL_UNROLL
        for (int j = 0; j < kPanelWidth; ++j)
          if (base + j < last) updated[j] = mul_add(-factor, a(k, base + j), a(i, base + j));
        SHOAL_UNROLL
        for (int j = 0; j < kPanelWidth; ++j)
          if (base + j < last) a(i, base + j) = updated[j];
      }
      a(i, k) = factor;
    }
    gpu::sync_block();
  }
}

}  // namespace shoal::impl
