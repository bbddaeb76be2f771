// A 32 x 32 tile of a matrix product, in the registers of one warp.
#pragma once

#include "core/batch.hpp"
#include "gpu/double_fragments.hpp"
#include "gpu/team.hpp"

namespace shoal::impl::gpu {

// Each thread has 8 x 4 entries. They lie as the double-precision tensor cores want them, which round as fused
// multiply-adds do; other types and other cards use the same places.
template <class T>
class WarpProduct {
 public:
  static constexpr int kRows = 8, kCols = 4, kRun = 16 / sizeof(T);
  using Run = Packet<T, kRun>;

  SHOAL_DEVICE static int row(int i) { return i / 4 * 16 + lane_index() % 4 * 4 + i % 4; }
  SHOAL_DEVICE static int col(int j) { return (j / kRun * 8 + lane_index() / 4) * kRun + j % kRun; }
  SHOAL_DEVICE T& sum(int i, int j) { return sums_[i][j / kRun].at[j % kRun]; }

  // Adds A^T B, for kDepth x 32 matrices in shared memory whose rows are kPitch apart. kDepth is a multiple of 4.
  template <int kDepth, int kPitch>
  SHOAL_DEVICE void add(const T* a, const T* b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (sizeof(Real<T>) == 8)
      add_by_tensor_cores<kDepth, kPitch>(a, b);
    else
#endif
      add_by_threads<kDepth, kPitch>(a, b);
  }

  template <int kPitch>
  SHOAL_DEVICE void store(T* to) const {
    SHOAL_UNROLL
    for (int i = 0; i < kRows; ++i) {
      SHOAL_UNROLL
      for (int j = 0; j < kCols; j += kRun) sums_[i][j / kRun].store(to + row(i) * kPitch + col(j));
    }
  }

 private:
  template <int kCount, class Place>
  SHOAL_DEVICE static void read(T (&to)[kCount], const T* line, Place place) {
    SHOAL_UNROLL
    for (int first = 0; first < kCount; first += kRun) {
      const Run run = Run::load(line + place(first));
      SHOAL_UNROLL
      for (int e = 0; e < kRun; ++e) to[first + e] = run.at[e];
    }
  }

  template <int kDepth, int kPitch>
  SHOAL_DEVICE void add_by_threads(const T* a, const T* b) {
    SHOAL_UNROLL_BY((kDepth <= 16 ? kDepth : 4))
    for (int k = 0; k < kDepth; ++k) {
      T x[kRows], y[kCols];
      read(x, a + k * kPitch, [](int i) { return row(i); }), read(y, b + k * kPitch, [](int j) { return col(j); });
      SHOAL_UNROLL
      for (int i = 0; i < kRows; ++i) {
        SHOAL_UNROLL
        for (int j = 0; j < kCols; ++j) sum(i, j) = mul_add(x[i], y[j], sum(i, j));
      }
    }
  }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  // Lane 4 g + t supplies step t of line g of both factors, and receives line g of B by lines 2 t and 2 t + 1 of A.
  template <int kDepth, int kPitch>
  SHOAL_DEVICE void add_by_tensor_cores(const T* a, const T* b) {
    const int g = lane_index() / 4, t = lane_index() % 4;
    SHOAL_UNROLL_BY(2)
    for (int k = 0; k < kDepth; k += 4) {
      T x[kRows / 2], y[kCols];
      read(x, a + (k + t) * kPitch, [&](int f) { return f / 2 * 16 + 2 * g + f % 2; });
      read(y, b + (k + t) * kPitch, [](int j) { return col(j); });
      SHOAL_UNROLL
      for (int f = 0; f < kRows / 2; ++f) {
        const int i = f / 2 * 4 + f % 2;
        SHOAL_UNROLL
        for (int j = 0; j < kCols; j += 2)
          add_fragments(sum(i, j), sum(i + 2, j), sum(i, j + 1), sum(i + 2, j + 1), y[j], y[j + 1], x[f]);
      }
    }
  }
#endif

  Run sums_[kRows][kCols / kRun] = {};
};

}  // namespace shoal::impl::gpu
