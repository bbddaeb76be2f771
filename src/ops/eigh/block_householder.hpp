// A block's reduction to tridiagonal form, from the last row up, and its transformation of the eigenvectors back.
#pragma once

#include "core/batch.hpp"
#include "gpu/scattered_sum.hpp"
#include "math/reflector.hpp"

namespace shoal::impl {

// A lower triangle packed by rows, each of which runs to the end of its 4 x 4 tile on the diagonal. The first tiles of
// rows, which the reduction works on longest, are in shared memory.
template <class T>
struct SplitTriangle {
  static constexpr int kTile = 4;
  T *near, *far;
  int near_rows;

  // Of the rows before `top`, a multiple of kTile.
  SHOAL_INLINE static constexpr Index elements(Index top) { return top / 2 * (top + kTile); }
  SHOAL_DEVICE Rows<T> tile_row(int top) const {
    return {(top < near_rows ? near : far) + Index{top >> 1} * (top + kTile), top + kTile};
  }
  SHOAL_DEVICE T* operator[](int row) const { return tile_row(row & -kTile)[row & (kTile - 1)]; }
};

// Q^H A Q = tridiag(e, d, e) with Q = H[n-2] ... H[0]. H[k] = I - tau[k] u u^H leaves u in row k + 1.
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

  SHOAL_DEVICE void reduce(R* d, R* e, T* tau) {
    for (int c = gpu::thread_index(); c < round_up(n_, kRows); c += gpu::block_size())
      entries_[c] = {T(0), T(0), T(0), T(0)};
    gpu::sync_block();
    for (int r = n_ - 1; r >= 0; --r) {
      T* row = a_[r];
      const T u = entries_[r].u, w = mul_add(gamma_, u, -entries_[r].q);
      R squares = 0;
      for (int c = gpu::thread_index(); c <= r; c += gpu::block_size()) {
        const T x = mul_add(w, conj(entries_[c].u), mul_add(-u, conj(entries_[c].q), row[c]));
        if (c == r) d[r] = real(x), entries_[r].x = T(0);
        if (c < r) entries_[c].x = conj(x), squares += abs_squared(x);
      }
      squares = total(squares, sums_);
      if (r == 0) break;
      const auto h = make_reflector(entries_[r - 1].x, squares, squares > kEps<R> * kEps<R> * kEps<R> * kEps<R>);
      for (int first = 0; first < r; first += kCols * gpu::kWarp) update_and_multiply(first, r, h.head);
      gpu::sync_block();
      R gamma = 0;
      for (int c = gpu::thread_index(); c < r; c += gpu::block_size()) {
        Entry& entry = entries_[c];
        T product = entry.product;
        for (int k = 0; k < warps_; k += 4) {
          SHOAL_UNROLL
          for (int l = 0; l < 4; ++l) product += column_sums(k + l)[c];
        }
        row[c] = entry.u = c == r - 1 ? h.head : entry.x, entry.q = h.tau * product;
        gamma = dot_add(h.tau * entry.u, entry.q, gamma);
      }
      if (gpu::thread_index() == 0) e[r - 1] = h.beta, tau[r - 1] = h.tau;
      gamma_ = total(gamma, sums_ + warps_);
    }
  }

  // Row j of `to` becomes Q times row j of `from`. The two may be the same.
  SHOAL_DEVICE void transform_back(const T* tau, Rows<R> from, Rows<T> to) const {
    if (n_ <= 8 * gpu::kWarp) return transform_in_registers<8>(tau, from, to);
    if (n_ <= 16 * gpu::kWarp) return transform_in_registers<16>(tau, from, to);
    for (int j = gpu::warp_index(); j < n_; j += warps_) {
      T* x = to[j];
      for (int i = gpu::lane_index(); i < n_; i += gpu::kWarp) x[i] = from[j][i];
      for (int k = 0; k < n_ - 1; ++k) {
        const T* u = a_[k + 1];
        T dot = T(0);
        for (int i = gpu::lane_index(); i <= k; i += gpu::kWarp) dot = mul_add(conj(u[i]), x[i], dot);
        dot = -tau[k] * gpu::reduce_lanes<gpu::kWarp>(dot);
        for (int i = gpu::lane_index(); i <= k; i += gpu::kWarp) x[i] = mul_add(dot, u[i], x[i]);
      }
    }
  }

 private:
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
      const Rows<T> rows = a_.tile_row(top);
      Packet values[kPackets][kRows];
      T across[kRows] = {};
      SHOAL_UNROLL
      for (int e = 0; e < kPackets * kRows; ++e)
        if (column(e / kRows) < rows.stride)
          values[e / kRows][e % kRows] = Packet::load(rows[e % kRows] + column(e / kRows));
      SHOAL_UNROLL
      for (int k = 0; k < kRows; ++k) {
        if (top + k >= r) break;
        const Entry entry = entries_[top + k];
        const T own = top + k == r - 1 ? head : entry.x, w = mul_add(gamma_, entry.u, -entry.q);
        SHOAL_UNROLL
        for (int packet = 0; packet < kPackets; ++packet) {
          if (column(packet) >= rows.stride) break;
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

  // A warp holds some vectors of up to kSlots * 32 entries in 64 registers of each thread.
  template <int kSlots>
  SHOAL_DEVICE void transform_in_registers(const T* tau, Rows<R> from, Rows<T> to) const {
    constexpr int kCount = 256 / (kSlots * sizeof(T));
    const int lane = gpu::lane_index();
    for (int j = kCount * gpu::warp_index(); j < n_; j += kCount * warps_) {
      T x[kSlots][kCount];
      const auto for_entries = [&](auto f) {
        SHOAL_UNROLL
        for (int e = 0; e < kSlots * kCount; ++e)
          f(x[e % kSlots][e / kSlots], j + e / kSlots, lane + e % kSlots * gpu::kWarp);
      };
      for_entries([&](T& y, int vector, int i) { y = vector < n_ && i < n_ ? from[vector][i] : R(0); });
      gpu::for_constants<kSlots / 4, kSlots + 1, kSlots / 4>([&](auto slots) {
        constexpr int kUsed = decltype(slots)::value;
        SHOAL_UNROLL_BY(1)
        for (int k = (kUsed - kSlots / 4) * gpu::kWarp; k < smaller(kUsed * gpu::kWarp, n_ - 1); ++k) {
          const T* stored = a_[k + 1] + lane;
          T u[kUsed], dots[kCount] = {};
          SHOAL_UNROLL
          for (int s = 0; s < kUsed; ++s) u[s] = lane + s * gpu::kWarp <= k ? stored[s * gpu::kWarp] : T(0);
          SHOAL_UNROLL
          for (int e = 0; e < kUsed * kCount; ++e)
            dots[e % kCount] = mul_add(conj(u[e / kCount]), x[e / kCount][e % kCount], dots[e % kCount]);
          const T own = -tau[k] * gpu::reduce_scattered(dots);
          SHOAL_UNROLL
          for (int c = 0; c < kCount; ++c) {
            const T factor = gpu::shuffle(own, c * (gpu::kWarp / kCount));
            SHOAL_UNROLL
            for (int s = 0; s < kUsed; ++s) x[s][c] = mul_add(factor, u[s], x[s][c]);
          }
        }
      });
      for_entries([&](const T& y, int vector, int i) {
        if (vector < n_ && i < n_) to[vector][i] = y;
      });
    }
  }

  SplitTriangle<T> a_;
  int n_, warps_;
  Entry* entries_;
  R* sums_;
  R gamma_ = 0;
};

}  // namespace shoal::impl
