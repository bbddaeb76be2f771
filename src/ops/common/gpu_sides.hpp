// The right-hand sides of systems that share their matrix. A block moves them through shared memory, so that they are
// read and written along global memory although each belongs to one thread.
#pragma once

#include "gpu/async_copy.hpp"
#include "gpu/householder_tile.hpp"

namespace shoal::impl {

// The systems of a block, which lie within one run.
struct Systems {
  Index run_number, first;
  int count;

  // The blocks for `count` systems, if each takes at most `most` of a run.
  static Index blocks(Index count, Index run, int most) { return count / run * ceil_div(run, most); }

  SHOAL_DEVICE Systems(Index run, int most) {
    const auto block = static_cast<unsigned>(gpu::block_index()), each = static_cast<unsigned>(ceil_div(run, most));
    const Index start = Index{block % each} * most;
    run_number = block / each, first = run_number * run + start, count = int(smaller<Index>(run - start, most));
  }

  // Calls f(system of the block, row, element) over the columns `x`, with neighbouring threads on neighbours in memory.
  template <class T, class F>
  SHOAL_DEVICE void walk(const Batch& x, int col, F f) const {
    const SmallDivisor by_rows(x.rows);
    if (x.cols == 1 && x.dense()) {
      T* data = x.pointer<T>(first);
      SHOAL_UNROLL_BY(4)
      for (int e = gpu::thread_index(); e < count * x.rows; e += gpu::block_size())
        f(by_rows.divide(e), e - by_rows.divide(e) * x.rows, data[e]);
      return;
    }
    SHOAL_UNROLL_BY(1)
    for (int e = gpu::thread_index(); e < count * x.rows; e += gpu::block_size()) {
      const int system = by_rows.divide(e), row = e - system * x.rows;
      f(system, row, x.matrix<T>(first + system)(row, col));
    }
  }

  // Starts copying the columns to `vectors`, where they lie `pitch` apart.
  template <class T>
  SHOAL_DEVICE void load(const Batch& b, int col, T* vectors, int pitch) const {
    constexpr int kWidth = 16 / sizeof(T);
    using Run = gpu::Packet<T, kWidth>;
    const T* data = b.pointer<T>(first);
    const int total = count * pitch;
    if (pitch != b.rows || b.cols != 1 || !b.dense() || reinterpret_cast<std::uintptr_t>(data) % 16 != 0 ||
        total % kWidth != 0)
      return walk<T>(b, col, [&](int system, int i, const T& x) { gpu::start_copy(vectors + system * pitch + i, &x); });
    SHOAL_UNROLL_BY(4)
    for (int e = gpu::thread_index(); e < total / kWidth; e += gpu::block_size())
      gpu::start_copy(reinterpret_cast<Run*>(vectors) + e, reinterpret_cast<const Run*>(data) + e);
  }
};

}  // namespace shoal::impl
