// Moves small matrices between global memory and the registers of one thread each, through shared memory, so that a
// warp's loads and stores coalesce.
#pragma once

#include "core/batch.hpp"
#include "gpu/launch.hpp"

namespace shoal::impl::gpu {

inline constexpr int kLaneBlockSize = 64;

// Serves matrices of up to kElements elements of at most sizeof(Largest) bytes, in blocks of kLaneBlockSize threads.
// Every thread must make each call, also past the end of the batch, where it loads zeros and stores nothing.
template <class Largest, int kElements>
class Stage {
 public:
  static constexpr std::size_t kWarpBytes = sizeof(Largest) * kWarp * (kElements | 1);

  // A thread for each of `count` matrices.
  static Grid grid(Index count) {
    return {ceil_div(count, kLaneBlockSize), kLaneBlockSize, kWarpBytes * (kLaneBlockSize / kWarp)};
  }

  SHOAL_DEVICE explicit Stage(Index count)
      : first_(block_index() * kLaneBlockSize + Index{warp_index()} * kWarp),
        count_(static_cast<int>(smaller<Index>(count - first_, kWarp))) {}

  SHOAL_DEVICE Index matrix() const { return first_ + lane_index(); }
  SHOAL_DEVICE bool in_batch() const { return lane_index() < count_; }

  // Elements outside the batch's shape become zero.
  template <class T, int M, int N>
  SHOAL_DEVICE void load(T (&to)[M][N], const Batch& from) const {
    const Slot<T> slot = slot_for<T>(from);
    sync_warp();
    move<true, T, M * N>(from, slot);
    sync_warp();
    SHOAL_UNROLL
    for (int i = 0; i < M; ++i) {
      SHOAL_UNROLL
      for (int j = 0; j < N; ++j) to[i][j] = in_batch() && i < from.rows && j < from.cols ? slot.get(i, j) : T(0);
    }
  }

  // Stores the block of `from` that has the batch's shape and starts at (row, col).
  template <class T, int M, int N>
  SHOAL_DEVICE void store(const Batch& to, const T (&from)[M][N], int row = 0, int col = 0) const {
    const Slot<T> slot = slot_for<T>(to);
    sync_warp();
    SHOAL_UNROLL
    for (int i = 0; i < M; ++i) {
      SHOAL_UNROLL
      for (int j = 0; j < N; ++j)
        if (unsigned(i - row) < unsigned(to.rows) && unsigned(j - col) < unsigned(to.cols))
          slot.set(i - row, j - col, from[i][j]);
    }
    sync_warp();
    move<false, T, M * N>(to, slot);
  }

 private:
  // This thread's matrix in shared memory, in the order that it has in global memory.
  template <class T>
  struct Slot {
    T* data;
    int row_stride, col_stride;
    bool conjugated;
    SHOAL_DEVICE T& at(int i, int j) const { return data[i * row_stride + j * col_stride]; }
    SHOAL_DEVICE T get(int i, int j) const { return oriented(at(i, j)); }
    SHOAL_DEVICE void set(int i, int j, T x) const { at(i, j) = oriented(x); }
    SHOAL_DEVICE T oriented(T x) const {
      if constexpr (kIsComplex<T>) x.im = conjugated ? -x.im : x.im;
      return x;
    }
  };

  template <class T>
  SHOAL_DEVICE static T* tile() {
    return reinterpret_cast<T*>(shared_memory<char>() + warp_index() * kWarpBytes);
  }

  // An odd distance between the matrices keeps the threads in different banks.
  template <class T>
  SHOAL_DEVICE static Slot<T> slot_for(const Batch& batch) {
    const bool by_rows = batch.row_major();
    return {tile<T>() + lane_index() * (batch.rows * batch.cols | 1), by_rows ? batch.cols : 1,
            by_rows ? 1 : batch.rows, batch.conjugated};
  }

  template <bool kLoad, class T, int kMost>
  SHOAL_DEVICE void move(const Batch& batch, const Slot<T>& slot) const {
    const int size = batch.rows * batch.cols;
    if (size == 0 || count_ <= 0) return;
    if (batch.dense()) {
      T* global = static_cast<T*>(batch.data) + ((batch.first + first_) * size + batch.corner) + lane_index();
      // k / size for even sizes, exact while k * size < 2^20.
      const unsigned magic = size % 2 == 0 ? (1U << 20) / size + 1 : 0;
      const auto staged = [&](unsigned k) -> T& { return tile<T>()[k + (k * magic >> 20)]; };
      const int left = count_ * size - lane_index();
      T values[kMost];
      SHOAL_UNROLL
      for (int r = 0; r < kMost; ++r)
        if (r * kWarp < left) values[r] = kLoad ? global[r * kWarp] : staged(r * kWarp + lane_index());
      SHOAL_UNROLL
      for (int r = 0; r < kMost; ++r)
        if (r * kWarp < left) (kLoad ? staged(r * kWarp + lane_index()) : global[r * kWarp]) = values[r];
    } else if (in_batch()) {
      const Matrix<T> global = batch.matrix<T>(matrix());
      SHOAL_UNROLL_BY(1)
      for (int i = 0; i < batch.rows; ++i) {
        SHOAL_UNROLL_BY(2)
        for (int j = 0; j < batch.cols; ++j) kLoad ? slot.at(i, j) = global(i, j) : global(i, j) = slot.at(i, j);
      }
    }
  }

  Index first_;
  int count_;
};

}  // namespace shoal::impl::gpu
