// A block's reduction to tridiagonal form, from the last row up.
#pragma once

#include "core/batch.hpp"
#include "gpu/scattered_sum.hpp"
#include "math/grading.hpp"
#include "math/reflector.hpp"

namespace shoal::impl {

// A lower triangle whose rows each run to the end of their 4 x 4 tile on the diagonal. The first tiles of rows, which
// the reduction works on longest, are packed in shared memory.
template <class T>
struct SplitTriangle {
  static constexpr int kTile = 4;
  T* near;
  int near_rows;
  Rows<T> far;

  // Of the packed rows before `top`, a multiple of kTile.
  SHOAL_INLINE static constexpr Index elements(Index top) { return top / 2 * (top + kTile); }
  template <bool kAllNear = false>
  SHOAL_DEVICE Rows<T> tile_row(int top) const {
    if (kAllNear || top < near_rows) return {near + (top >> 1) * (top + kTile), top + kTile};
    return {far[top], far.stride};
  }
  SHOAL_DEVICE T* operator[](int row) const { return tile_row(row & -kTile)[row & (kTile - 1)]; }
};

// Q^H A Q = tridiag(e, d, e) with Q = H[n-2] ... H[0]. H[k] = I - tau[k] u u^H leaves u in row k + 1 of a.far.
template <class T>
class BlockHouseholder {
  using R = Real<T>;
  // A thread has kRows x kPackets packets of 16 bytes in flight.
  static constexpr int kRows = SplitTriangle<T>::kTile, kWide = 16 / sizeof(T), kPackets = sizeof(T) == 4 ? 1 : 2,
                       kCols = kWide * kPackets;

 public:
  // A step's update, A -= u q^H + (q - gamma u) u^H, is applied during the next step's product A x.
  struct alignas(16) Entry {
    T x, u, q, product;
  };
  SHOAL_INLINE static constexpr Index work_bytes(Index n, int warps) {
    return round_up(n, kRows) * Index(sizeof(Entry) + warps * sizeof(T));
  }

  // `a` is zero beyond n. `sums` is shared memory for two numbers from each warp.
  SHOAL_DEVICE BlockHouseholder(SplitTriangle<T> a, int n, void* work, R* sums)
      : a_(a), n_(n), warps_(gpu::block_size() / gpu::kWarp), entries_(static_cast<Entry*>(work)), sums_(sums) {}

  // Stops at the leading triangle of order `rest`, and leaves that in a.far.
  SHOAL_DEVICE void reduce(R* d, R* e, T* tau, int rest) {
    for (int c = gpu::thread_index(); c < round_up(n_, kRows); c += gpu::block_size())
      entries_[c] = {T(0), T(0), T(0), T(0)};
    gpu::sync_block();
    for (int r = n_ - 1; r >= rest; --r) {
      const T* row = a_[r];
      const T u = entries_[r].u, q = entries_[r].q;
      R squares = 0;
      for (int c = gpu::thread_index(); c <= r; c += gpu::block_size()) {
        const T x = updated(row[c], u, q, c);
        if (c == r) d[r] = real(x), entries_[r].x = T(0);
        if (c < r) entries_[c].x = conj(x), squares += abs_squared(x);
      }
      squares = total(squares, sums_);
      if (r == 0) break;
      const auto h = make_reflector(entries_[r - 1].x, squares, squares > kLeastSquares<R>);
      for (int first = 0; first < r; first += kCols * gpu::kWarp)
        r <= a_.near_rows ? update_and_multiply<true>(first, r, h.head) : update_and_multiply<false>(first, r, h.head);
      gpu::sync_block();
      R gamma = 0;
      for (int c = gpu::thread_index(); c < r; c += gpu::block_size()) {
        Entry& entry = entries_[c];
        T product = entry.product;
        for (int k = 0; k < warps_; k += 4) {
          SHOAL_UNROLL
          for (int l = 0; l < 4; ++l) product += column_sums(k + l)[c];
        }
        a_.far[r][c] = entry.u = c == r - 1 ? h.head : entry.x, entry.q = h.tau * product;
        gamma = dot_add(h.tau * entry.u, entry.q, gamma);
      }
      if (gpu::thread_index() == 0) e[r - 1] = h.beta, tau[r - 1] = h.tau;
      gamma_ = total(gamma, sums_ + warps_);
    }
    for (int r = gpu::warp_index(); r < rest; r += warps_) {
      for (int c = gpu::lane_index(); c <= r; c += gpu::kWarp)
        a_.far[r][c] = updated(a_[r][c], entries_[r].u, entries_[r].q, c);
    }
  }

 private:
  // The pending update of an element in column c, given its row's entries of u and q.
  SHOAL_DEVICE T updated(T x, T u, T q, int c) const {
    return mul_add(mul_add(gamma_, u, -q), conj(entries_[c].u), mul_add(-u, conj(entries_[c].q), x));
  }
  SHOAL_DEVICE T* column_sums(int warp) const {
    return reinterpret_cast<T*>(entries_ + round_up(n_, kRows)) + warp * round_up(n_, kRows);
  }

  // The block has 4, 8 or 16 warps.
  SHOAL_DEVICE R total(R x, R* partial) const {
    x = gpu::reduce_lanes<gpu::kWarp>(x);
    if (gpu::lane_index() == 0) partial[gpu::warp_index()] = x;
    gpu::sync_block();
    x = 0;
    for (int k = 0; k < warps_; k += 4) {
      const auto four = gpu::Packet<R, 4>::load(partial + k);
      x += (four.at[0] + four.at[1]) + (four.at[2] + four.at[3]);
    }
    return x;
  }

  // One pass over a panel of the leading triangle of order r. An element below the diagonal tiles counts for its row
  // and for its column. A row belongs to the same warp in every panel, since the warps divide the tiles in a panel's
  // width.
  template <bool kAllNear>
  SHOAL_DEVICE void update_and_multiply(int first, int r, T head) const {
    using Packet = gpu::Packet<T, kWide>;
    const auto column = [&](int packet) { return first + (packet * gpu::kWarp + gpu::lane_index()) * kWide; };
    const int end = round_up(r, kRows);
    T x[kCols], u[kCols], q[kCols];
    Packet down[kPackets] = {};
    SHOAL_UNROLL
    for (int l = 0; l < kCols && first + kRows * gpu::warp_index() < r; ++l) {
      const int c = smaller(column(l / kWide) + l % kWide, end - 1);
      const Entry entry = entries_[c];
      x[l] = c == r - 1 ? head : entry.x, u[l] = conj(entry.u), q[l] = conj(entry.q);
    }
    for (int top = first + kRows * gpu::warp_index(); top < r; top += kRows * warps_) {
      const Rows<T> rows = a_.template tile_row<kAllNear>(top);
      Packet values[kPackets][kRows];
      T across[kRows] = {};
      SHOAL_UNROLL
      for (int e = 0; e < kPackets * kRows; ++e)
        if (column(e / kRows) < top + kRows)
          values[e / kRows][e % kRows] = Packet::load(rows[e % kRows] + column(e / kRows));
      SHOAL_UNROLL
      for (int k = 0; k < kRows; ++k) {
        if (top + k >= r) break;
        const Entry entry = entries_[top + k];
        const T own = top + k == r - 1 ? head : entry.x, w = mul_add(gamma_, entry.u, -entry.q);
        SHOAL_UNROLL
        for (int packet = 0; packet < kPackets; ++packet) {
          if (column(packet) >= top + kRows) break;
          const T weight = column(packet) < top ? own : T(0);
          SHOAL_UNROLL
          for (int e = 0, l = packet * kWide; e < kWide; ++e, ++l) {
            T& value = values[packet][k].at[e];
            value = mul_add(w, u[l], mul_add(-entry.u, q[l], value));
            across[k] = mul_add(value, x[l], across[k]),
            down[packet].at[e] = mul_add(conj(value), weight, down[packet].at[e]);
          }
          values[packet][k].store(rows[k] + column(packet));
        }
      }
      const T sum = gpu::reduce_scattered(across);
      T& product = entries_[top + gpu::lane_index() / (gpu::kWarp / kRows)].product;
      if (gpu::lane_index() % (gpu::kWarp / kRows) == 0) product = first == 0 ? sum : product + sum;
    }
    SHOAL_UNROLL
    for (int packet = 0; packet < kPackets; ++packet)
      if (column(packet) < end) down[packet].store(column_sums(gpu::warp_index()) + column(packet));
  }

  SplitTriangle<T> a_;
  int n_, warps_;
  Entry* entries_;
  R* sums_;
  R gamma_ = 0;
};

}  // namespace shoal::impl
