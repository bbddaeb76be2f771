// Threads that each work on one line of square matrices in shared memory, eight entries at a time, at any order that
// fits there. The loops run over a size that is known only at run time, so one kernel serves every order.
#pragma once

#include "core/batch.hpp"
#include "gpu/launch.hpp"
#include "gpu/team.hpp"

namespace shoal::impl::gpu {

inline constexpr int kTile = 8;
inline constexpr int kMostColumnThreads = 256;

// Matrices of up to 16 rows share a warp, which is then the block.
struct ColumnTeams {
  int order;  // a multiple of kTile
  int size, per_block;
  int bytes = 0;  // of shared memory, for each team

  explicit ColumnTeams(int n)
      : order(round_up(n, kTile)),
        size(order <= 16 ? order : round_up(order, kWarp)),
        per_block(larger(kWarp / size, 1)) {}

  // The lengths of rows that all threads read at once, in packets, and of rows that each belong to one thread.
  template <class T>
  SHOAL_INLINE int common_pitch() const {
    return order + 16 / int{sizeof(T)};
  }
  SHOAL_INLINE int own_pitch() const { return order + 1; }

  // Gives each team `elements` of T, staggered over the banks.
  template <class T>
  ColumnTeams& holding(Index elements) {
    bytes =
        static_cast<int>(smaller<Index>(round_up(elements * Index{sizeof(T)}, 128) + 128 / per_block % 128, 1 << 24));
    return *this;
  }
  bool fit(const Context& context) const {
    return size <= kMostColumnThreads && std::size_t(bytes) * per_block <= context.device->shared_bytes;
  }
  Grid grid(Index count) const {
    return {ceil_div(count, per_block), size * per_block, std::size_t(bytes) * per_block};
  }

  SHOAL_DEVICE int index_in_block() const { return per_block == 1 ? 0 : thread_index() >> (size == kTile ? 3 : 4); }
  SHOAL_DEVICE int rank() const { return thread_index() - index_in_block() * size; }
  SHOAL_DEVICE Index matrix() const { return block_index() * per_block + index_in_block(); }
  template <class T>
  SHOAL_DEVICE T* memory() const {
    return reinterpret_cast<T*>(shared_memory<char>() + index_in_block() * bytes);
  }

  // Whether x holds anywhere in this team. Synchronizes the block.
  SHOAL_DEVICE bool any(bool x) const {
    if (per_block == 1) return block_any(x);
    sync_block();
    return (ballot(x) >> index_in_block() * size & ((1U << size) - 1)) != 0;
  }

  // Calls f(row, col, x(row, col)) for rows and columns below `bound`, with the threads along memory. Where
  // wanted(row, col) is false, x is not read and f gets 0.
  template <class T, class Wanted, class F>
  SHOAL_DEVICE void read(const Matrix<T>& x, int bound, Wanted wanted, F f) const {
    const int own = rank();
    const bool by_rows = x.row_major();
    const Index step = by_rows ? x.row_stride : x.col_stride;
    const T* line = x.data + own * (by_rows ? x.col_stride : x.row_stride);
    for (int base = 0; base < bound && own < bound; base += kTile) {
      T values[kTile];
      SHOAL_UNROLL
      for (int r = 0; r < kTile; ++r)
        values[r] = wanted(by_rows ? base + r : own, by_rows ? own : base + r) ? line[(base + r) * step] : T(0);
      SHOAL_UNROLL
      for (int r = 0; r < kTile; ++r) f(by_rows ? base + r : own, by_rows ? own : base + r, x.oriented(values[r]));
    }
  }

  // x(row, col) = f(row, col) for rows x cols entries.
  template <class T, class F>
  SHOAL_DEVICE void write(const Matrix<T>& x, int rows, int cols, F f) const {
    const int own = rank();
    const bool by_rows = x.row_major();
    if (own >= (by_rows ? cols : rows)) return;
    T* to = x.data + own * (by_rows ? x.col_stride : x.row_stride);
    SHOAL_UNROLL_BY(4)
    for (int k = 0; k < (by_rows ? rows : cols); ++k, to += by_rows ? x.row_stride : x.col_stride)
      *to = x.oriented(f(by_rows ? k : own, by_rows ? own : k));
  }
};

// sums[r] += factor(k) * common[k][first + r] over k in [0, count), a multiple of kTile.
template <class T, class Factor>
SHOAL_DEVICE void accumulate_tile(T (&sums)[kTile], Rows<T> common, int first, int count, Factor factor) {
  for (int base = 0; base < count; base += kTile) {
    const T* row = common[base] + first;
    SHOAL_UNROLL
    for (int k = 0; k < kTile; ++k, row += common.stride) {
      const T x = factor(base + k);
      const auto tile = Packet<T, kTile>::load(row);
      SHOAL_UNROLL
      for (int r = 0; r < kTile; ++r) sums[r] = mul_add(x, tile.at[r], sums[r]);
    }
  }
}

}  // namespace shoal::impl::gpu
