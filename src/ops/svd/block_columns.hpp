// Matrices that a GPU block holds by columns, in shared or global memory, and the products between them.
#pragma once

#include "core/batch.hpp"
#include "gpu/team.hpp"

namespace shoal::impl {

inline constexpr int kTile = 4;  // a thread's part of a product is kTile x kTile

// The rows and the columns are padded with zeros to whole tiles.
template <class T>
struct BlockColumns {
  static constexpr int kWide = 16 / sizeof(T);
  using Packet = gpu::Packet<T, kWide>;

  T* data;
  int rows;

  // An odd number of packets, so that neighbouring columns start in different banks.
  SHOAL_INLINE static constexpr int pitch(int length) { return (length / kWide | 1) * kWide; }
  SHOAL_DEVICE int packets() const { return rows / kWide; }
  SHOAL_DEVICE T* operator[](int col) const { return data + Index{col} * pitch(rows); }
  SHOAL_DEVICE Packet* column(int col) const { return reinterpret_cast<Packet*>((*this)[col]); }
};

// Calls write(row, col, read(row, col)) over rows x cols. Eight threads go along memory, with four reads in flight.
template <class Read, class Write>
SHOAL_DEVICE void block_transfer(int rows, int cols, bool by_rows, Read read, Write write) {
  constexpr int kRun = 8;
  const int lines = by_rows ? rows : cols, length = by_rows ? cols : rows, step = gpu::block_size() / kRun;
  SHOAL_UNROLL_BY(1)
  for (int first = gpu::thread_index() / kRun; first < lines; first += 2 * step) {
    SHOAL_UNROLL_BY(1)
    for (int start = gpu::thread_index() % kRun; start < length; start += 2 * kRun) {
      decltype(read(0, 0)) values[4] = {};
      SHOAL_UNROLL
      for (int k = 0; k < 8; ++k) {
        const int line = first + k / 2 % 2 * step, at = start + k % 2 * kRun;
        if (line >= lines || at >= length) continue;
        const int row = by_rows ? line : at, col = by_rows ? at : line;
        k < 4 ? void(values[k] = read(row, col)) : write(row, col, values[k % 4]);
      }
    }
  }
}

// Neighbouring threads that share a column, or a pair of columns.
struct ColumnGroup {
  int bits;  // the logarithm of the size, from 2 to a warp's 5

  SHOAL_DEVICE int size() const { return 1 << bits; }
  SHOAL_DEVICE int rank() const { return gpu::thread_index() & (size() - 1); }
  template <class T>
  SHOAL_DEVICE T sum(T x) const {
    SHOAL_UNROLL_BY(1)
    for (int step = size() / 2; step >= 4; step /= 2) x += gpu::shuffle_xor(x, step);
    return gpu::reduce_lanes<4>(x);
  }
  // Calls f(item, item < count) with whole warps, so that f may shuffle.
  template <class F>
  SHOAL_DEVICE void for_each(int count, F f) const {
    const int groups = gpu::block_size() >> bits, ahead = gpu::lane_index() >> bits;
    SHOAL_UNROLL_BY(1)
    for (int item = gpu::thread_index() >> bits; item - ahead < count; item += groups) f(item, item < count);
  }
  // Calls f(k) for this thread's share of `packets`.
  template <class F>
  SHOAL_DEVICE void for_packets(int packets, F f) const {
    SHOAL_UNROLL_BY(1)
    for (int k = rank(); k < packets; k += size()) f(k);
  }
  // x^H y for the group's columns, or 0 if they are not `there`.
  template <class T, int kWide>
  SHOAL_DEVICE T dot(const gpu::Packet<T, kWide>* x, const gpu::Packet<T, kWide>* y, int packets, bool there) const {
    T total = T(0);
    for_packets(there ? packets : 0, [&](int k) {
      const auto p = x[k], q = y[k];
      SHOAL_UNROLL
      for (int l = 0; l < kWide; ++l) total = mul_add(conj(p.at[l]), q.at[l], total);
    });
    return sum(total);
  }
};

// Calls f(i, j, b_i^H b_j) once for each unordered pair of the n columns, i = j included.
template <class T, class F>
SHOAL_DEVICE void for_gram_entries(const BlockColumns<T>& b, int n, F f) {
  // Tile t has columns t, t + tiles, ..., and meets the next half of the tiles in cyclic order. A warp takes four tiles
  // at eight distances, which share most of their loads.
  const int tiles = n / kTile, distances = tiles / 2 + 1;
  const Index apart = Index{tiles} * b.pitch(b.rows) / b.kWide;
  SHOAL_UNROLL_BY(1)
  for (int item = gpu::thread_index(); item < round_up(tiles, 4) * distances; item += gpu::block_size()) {
    const int distance = item / 4 % distances, left = item / 4 / distances * 4 + item % 4;
    const int right = left + distance - (left + distance < tiles ? 0 : tiles);
    if (left >= tiles || (2 * distance == tiles && right < left)) continue;
    T sums[kTile][kTile] = {};
    const auto *x = b.column(left), *y = b.column(right);
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < b.packets(); ++k) {
      typename BlockColumns<T>::Packet p[kTile], q[kTile];
      SHOAL_UNROLL
      for (int i = 0; i < kTile; ++i) p[i] = x[i * apart + k], q[i] = y[i * apart + k];
      SHOAL_UNROLL
      for (int step = 0; step < b.kWide * kTile * kTile; ++step) {
        const int l = step / (kTile * kTile), i = step / kTile % kTile, j = step % kTile;
        sums[i][j] = mul_add(conj(p[i].at[l]), q[j].at[l], sums[i][j]);
      }
    }
    SHOAL_UNROLL
    for (int step = 0; step < kTile * kTile; ++step) {
      const int i = step / kTile, j = step % kTile;
      if (distance != 0 || i <= j) f(left + i * tiles, right + j * tiles, sums[i][j]);
    }
  }
}

// W <- W C, plus W if `add`, where W is `top` above `bottom` and C is square. The block takes whole rows at a time, so
// it needs a thread for each tile across. Ends with a barrier.
template <class T>
SHOAL_DEVICE void multiply_in_place(const BlockColumns<T>& top, const BlockColumns<T>& bottom, const BlockColumns<T>& c,
                                    bool add) {
  using Packet = typename BlockColumns<T>::Packet;
  constexpr int kWide = BlockColumns<T>::kWide;
  const int across = c.rows / kTile, upper = top.rows / kTile, down = upper + bottom.rows / kTile;
  const int panel = smaller(gpu::block_size() / across, down), col = gpu::thread_index() / panel;
  const Index apart = Index{across} * c.pitch(c.rows) / kWide;
  SHOAL_UNROLL_BY(1)
  for (int first = 0; first < down; first += panel) {
    const int tile = first + gpu::thread_index() % panel;
    const bool works = col < across && tile < down;
    const BlockColumns<T> w = {tile < upper ? top.data : bottom.data, tile < upper ? top.rows : bottom.rows};
    // A tile's packets lie `spread` apart, so that neighbouring threads read neighbouring packets.
    const int own = tile < upper ? tile : tile - upper, spread = w.rows / kTile, pitch = w.pitch(w.rows) / kWide;
    T sums[kTile][kTile] = {};
    const Packet *x = w.column(0) + own, *y = c.column(col);
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < (works ? c.packets() : 0); ++k) {
      Packet factors[kTile];
      SHOAL_UNROLL
      for (int j = 0; j < kTile; ++j) factors[j] = y[j * apart + k];
      SHOAL_UNROLL
      for (int l = 0; l < kWide; ++l, x += pitch) {
        SHOAL_UNROLL
        for (int i = 0; i < kTile; i += kWide) {
          const Packet p = x[i / kWide * spread];
          SHOAL_UNROLL
          for (int step = 0; step < kTile * kWide; ++step) {
            T& sum = sums[step / kWide][i + step % kWide];
            sum = mul_add(p.at[step % kWide], factors[step / kWide].at[l], sum);
          }
        }
      }
    }
    gpu::sync_block();
    if (!works) continue;
    SHOAL_UNROLL
    for (int step = 0; step < kTile * kTile; step += kWide) {
      const int j = step / kTile, i = step % kTile;
      Packet& stored = w.column(col + j * across)[own + i / kWide * spread];
      Packet p = add ? stored : Packet{};
      SHOAL_UNROLL
      for (int l = 0; l < kWide; ++l) p.at[l] += sums[j][i + l];
      stored = p;
    }
  }
  gpu::sync_block();
}

}  // namespace shoal::impl
