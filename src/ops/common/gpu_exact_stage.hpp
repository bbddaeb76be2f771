// As gpu::Stage, for kernels whose buckets are mostly the matrices' exact shapes. Then every index is a constant, and a
// dense batch moves 16 bytes at a time. Other batches take rolled loops, which add little code.
#pragma once

#include "gpu/staging.hpp"
#include "gpu/team.hpp"

namespace shoal::impl::gpu {

template <class Largest, int kElements>
class ExactStage {
  static constexpr std::size_t kWarpBytes = kWarp * (kElements * sizeof(Largest) + 16);

 public:
  static Grid grid(Index count) {
    return {ceil_div(count, kLaneBlockSize), kLaneBlockSize, kWarpBytes * (kLaneBlockSize / kWarp)};
  }

  SHOAL_DEVICE explicit ExactStage(Index count)
      : first_(block_index() * kLaneBlockSize + Index{warp_index()} * kWarp),
        count_(static_cast<int>(larger<Index>(smaller<Index>(count - first_, kWarp), 0))) {}

  SHOAL_DEVICE Index matrix() const { return first_ + lane_index(); }
  SHOAL_DEVICE bool in_batch() const { return lane_index() < count_; }

  // Elements outside the batch's shape become zero.
  template <class T, int M, int N>
  SHOAL_DEVICE void load(T (&to)[M][N], const Batch& from) const {
    using L = Tiling<T, M * N>;
    sync_warp();
    if (const T* start = exact_start<T>(from, M, N)) {
      typename L::Run runs[L::kRounds] = {};
      L::for_runs([&](int round, int k) { runs[round] = L::Run::load(start + k * L::kWide); });
      L::for_runs([&](int round, int k) { runs[round].store(L::staged(k)); });
    } else {
      L::own() = {};
      sync_warp();
      for_elements<T, M, N>(from, 0, 0, [](const T& global, T& staged) { staged = global; });
    }
    sync_warp();
    const typename L::Whole own = L::own();
    const Matrix<T> view = {nullptr, 0, 0, from.conjugated};
    const bool by_rows = from.row_major();
    SHOAL_UNROLL
    for (int l = 0; l < M * N; ++l)
      to[l / N][l % N] = view.oriented(select(by_rows, own.at[l], own.at[l % N * M + l / N]));
  }

  // Stores the block of `from` that has the batch's shape and starts at (row, col).
  template <class T, int M, int N>
  SHOAL_DEVICE void store(const Batch& to, const T (&from)[M][N], int row = 0, int col = 0) const {
    using L = Tiling<T, M * N>;
    const Matrix<T> view = {nullptr, 0, 0, to.conjugated};
    const bool by_rows = to.row_major();
    typename L::Whole own;
    SHOAL_UNROLL
    for (int l = 0; l < M * N; ++l) own.at[l] = view.oriented(select(by_rows, from[l / N][l % N], from[l % M][l / M]));
    sync_warp();
    L::own() = own;
    sync_warp();
    if (T* start = exact_start<T>(to, M, N)) {
      L::for_runs([&](int /*round*/, int k) { L::Run::load(L::staged(k)).store(start + k * L::kWide); });
    } else {
      for_elements<T, M, N>(to, row, col, [](T& global, const T& staged) { global = staged; });
    }
  }

 private:
  // A warp's matrices of kSize elements in shared memory, each in the order that it has in global memory. They are an
  // odd number of accesses apart, for the banks.
  template <class T, int kSize>
  struct Tiling {
    static constexpr int kWide = 16 / sizeof(T), kRuns = kWarp * kSize / kWide, kRounds = ceil_div(kRuns, kWarp);
    static constexpr int kPitch = kSize % (2 * kWide) == 0 ? kSize + kWide : kSize;
    using Run = Packet<T, kWide>;
    struct alignas(smaller((kSize & -kSize) * sizeof(T), 16)) Whole {
      T at[kSize];
    };

    SHOAL_DEVICE static T* tile() { return reinterpret_cast<T*>(shared_memory<char>() + warp_index() * kWarpBytes); }
    SHOAL_DEVICE static Whole& own() { return *reinterpret_cast<Whole*>(tile() + lane_index() * kPitch); }
    SHOAL_DEVICE static T* staged(unsigned run) {
      return tile() + run * kWide + run * kWide / kSize * (kPitch - kSize);
    }
    template <class F>
    SHOAL_DEVICE static void for_runs(F f) {
      SHOAL_UNROLL
      for (int round = 0; round < kRounds; ++round)
        if (const int k = round * kWarp + lane_index(); (round + 1) * kWarp <= kRuns || k < kRuns) f(round, k);
    }
  };

  template <class T>
  SHOAL_DEVICE T* dense_start(const Batch& batch) const {
    return static_cast<T*>(batch.data) + ((batch.first + first_) * (batch.rows * batch.cols) + batch.corner);
  }
  // The warp's first matrix, or null unless they are 32 of this shape, dense and aligned.
  template <class T>
  SHOAL_DEVICE T* exact_start(const Batch& batch, int rows, int cols) const {
    if (count_ != kWarp || batch.rows != rows || batch.cols != cols || !batch.dense()) return nullptr;
    T* start = dense_start<T>(batch);
    return reinterpret_cast<std::uintptr_t>(start) % 16 == 0 ? start : nullptr;
  }

  // Calls f(an element of the batch, its place in the block at (row, col) of a staged matrix).
  template <class T, int M, int N, class F>
  SHOAL_DEVICE void for_elements(const Batch& batch, int row, int col, F f) const {
    using L = Tiling<T, M * N>;
    const bool by_rows = batch.row_major(), together = batch.dense();
    const unsigned length = by_rows ? batch.cols : batch.rows, size = batch.rows * batch.cols;
    if (size == 0) return;
    T* staged = L::tile() + (by_rows ? row * N + col : col * M + row);
    T* global = together || !in_batch() ? dense_start<T>(batch) : batch.pointer<T>(matrix());
    const Index down = by_rows ? batch.row_stride : batch.col_stride,
                along = by_rows ? batch.col_stride : batch.row_stride;
    // The lanes run along a dense batch, and otherwise each takes its own matrix.
    const unsigned end = together || in_batch() ? (together ? count_ : lane_index() + 1) * size : 0;
    const unsigned over_size = (1U << 20) / size + 1,
                   over_length = (1U << 20) / length + 1;  // exact while k size < 2^20
    SHOAL_UNROLL_BY(4)
    for (unsigned k = lane_index() * (together ? 1 : size); k < end; k += together ? kWarp : 1) {
      const unsigned member = k * over_size >> 20, l = k - member * size, line = l * over_length >> 20,
                     j = l - line * length;
      f(global[together ? k : line * down + j * along], staged[member * L::kPitch + line * (by_rows ? N : M) + j]);
    }
  }

  Index first_;
  int count_;
};

}  // namespace shoal::impl::gpu
