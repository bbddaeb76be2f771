// Copies between matrices of which one lies by rows and the other by columns.
#pragma once

#include "core/batch.hpp"
#include "gpu/launch.hpp"

namespace shoal::impl {

// As copy, for batches of one type.
void copy_turned(Context& context, const Batch& from, const Batch& to, Part part, bool clear_rest);

// A block for each tile, which passes through shared memory so that both sides go along memory.
template <class T>
class TurnedTile {
  static constexpr int kSide = gpu::kWarp, kLines = 8;

 public:
  static constexpr int kThreads = kSide * kLines;
  static gpu::Grid grid(const Batch& x) {
    return {x.count * ceil_div(x.rows, kSide) * ceil_div(x.cols, kSide), kThreads, sizeof(T) * kSide * (kSide + 1)};
  }

  Index matrix;

  SHOAL_DEVICE explicit TurnedTile(const Batch& x) : rows_(x.rows), cols_(x.cols) {
    const unsigned across = ceil_div(x.cols, kSide), tiles = across * ceil_div(x.rows, kSide);
    const auto block = static_cast<unsigned>(gpu::block_index());
    matrix = block / tiles, top_ = int(block % tiles / across) * kSide, left_ = int(block % across) * kSide;
  }

  // put(i, j, get(i, j)), each in the order of its own layout.
  template <class Get, class Put>
  SHOAL_DEVICE void move(bool from_rows, Get get, bool to_rows, Put put) const {
    for_entries(from_rows, [&](int i, int j, T& x) { x = get(i, j); });
    gpu::sync_block();
    for_entries(to_rows, put);
  }

 private:
  template <class F>
  SHOAL_DEVICE void for_entries(bool by_rows, F f) const {
    SHOAL_UNROLL
    for (int first = 0; first < kSide; first += kLines) {
      const int line = first + gpu::warp_index(), i = by_rows ? line : gpu::lane_index(),
                j = by_rows ? gpu::lane_index() : line;
      if (i < rows_ - top_ && j < cols_ - left_) f(top_ + i, left_ + j, gpu::shared_memory<T>()[i * (kSide + 1) + j]);
    }
  }

  int rows_, cols_, top_, left_;
};

}  // namespace shoal::impl
