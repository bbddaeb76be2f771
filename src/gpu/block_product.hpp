// A 64 x 64 tile of a matrix product, by a block of four warps. Its factors pass through shared memory in slabs of a
// few steps of the sum. A "line" is a row of the left factor or a column of the right one.
#pragma once

#include "gpu/warp_product.hpp"

namespace shoal::impl::gpu {

inline constexpr int kProductSide = 2 * kWarp, kProductThreads = 4 * kWarp;

// A thread's share of a slab, on its way to shared memory.
template <class T>
struct Slab {
  static constexpr int kDepth = sizeof(T) == 4 ? 16 : 8, kPitch = kProductSide + 4;
  static constexpr int kCount = kProductSide * kDepth / kProductThreads;

  T values[kCount];

  // Neighbouring threads take neighbouring steps if `along_k`, and otherwise neighbouring places. Entry r lies this
  // much further than the thread's first.
  SHOAL_DEVICE static int first_place(bool along_k) { return along_k ? thread_index() >> 3 : thread_index() & 63; }
  SHOAL_DEVICE static int first_step(bool along_k) { return along_k ? thread_index() & 7 : thread_index() >> 6; }
  SHOAL_DEVICE static int further_place(bool along_k, int r) { return along_k ? r % 4 * 16 : 0; }
  SHOAL_DEVICE static int further_step(bool along_k, int r) { return along_k ? r / 4 * 8 : 2 * r; }

  SHOAL_DEVICE void publish(T* to, bool along_k, bool conjugated) const {
    to += first_step(along_k) * kPitch + first_place(along_k);
    SHOAL_UNROLL
    for (int r = 0; r < kCount; ++r) {
      Packet<T, 1>{conjugated ? conj(values[r]) : values[r]}.store(to + further_step(along_k, r) * kPitch +
                                                                   further_place(along_k, r));
    }
  }
};

// A factor in memory, whose entry (line, k) is that of `x`.
template <class T, bool kRight>
class StoredFactor : Slab<T> {
  using Base = Slab<T>;

 public:
  SHOAL_DEVICE StoredFactor(const Matrix<T>& x, int lines, bool along_k) : x_(x), along_k_(along_k) {
    const int line = line_at(Base::first_place(along_k));
    x_.data = &x(line, Base::first_step(along_k));
    SHOAL_UNROLL
    for (int r = 0; r < Base::kCount; ++r) present_ |= unsigned{line + further_line(r) < lines} << r;
  }

  // Starts to load the next slab, of the `left` steps that remain.
  SHOAL_DEVICE void fetch(int left) {
    if (left < Base::kDepth) {
      SHOAL_UNROLL
      for (int r = 0; r < Base::kCount; ++r)
        if (Base::first_step(along_k_) + Base::further_step(along_k_, r) >= left) present_ &= ~(1U << r);
    }
    const T* from[Base::kCount] = {x_.data};
    SHOAL_UNROLL
    for (int r = 0; r < Base::kCount; ++r) {
      if (const int bit = r & -r; r > 0)
        from[r] =
            from[r - bit] + (further_line(bit) * x_.row_stride + Base::further_step(along_k_, bit) * x_.col_stride);
      this->values[r] = (present_ >> r & 1) != 0 ? *from[r] : T(0);
    }
    x_.data += Base::kDepth * x_.col_stride;
  }
  SHOAL_DEVICE void publish(T* to) const {
    along_k_ ? Base::publish(to, true, x_.conjugated) : Base::publish(to, false, x_.conjugated);
  }

 private:
  // The columns are shuffled so that those of one thread are 8 apart. This only moves bits, so it is additive.
  SHOAL_DEVICE static int line_at(unsigned place) {
    constexpr unsigned kRun = WarpProduct<T>::kRun;
    return int(kRight ? place / (8 * kRun) * (8 * kRun) + place % kRun * 8 + place / kRun % 8 : place);
  }
  SHOAL_DEVICE int further_line(int r) const { return along_k_ ? line_at(Base::further_place(true, r)) : 0; }

  Matrix<T> x_;
  bool along_k_;
  unsigned present_ = 0;
};

template <class T>
class BlockProduct {
  using Warp = WarpProduct<T>;
  static constexpr int kDepth = Slab<T>::kDepth, kPitch = Slab<T>::kPitch;

 public:
  static constexpr std::size_t kSharedBytes = sizeof(T) * 2 * kDepth * kPitch;
  static constexpr int kResidentBlocks = sizeof(T) == 4 ? 4 : (sizeof(T) == 8 ? 3 : 2);  // the most that do not spill

  // Only the first `rows` and `cols` of the tile exist; either may exceed its side.
  SHOAL_DEVICE BlockProduct(int rows, int cols) : rows_(rows), cols_(cols) {}

  // The factors of A B. `by_rows` says how one lies in memory.
  SHOAL_DEVICE StoredFactor<T, false> left(const Matrix<T>& a, bool by_rows) const { return {a, rows_, by_rows}; }
  SHOAL_DEVICE StoredFactor<T, true> right(const Matrix<T>& b, bool by_rows) const {
    return {{b.data, b.col_stride, b.row_stride, b.conjugated}, cols_, !by_rows};
  }

  // Adds the first `depth` steps. It reads the factors before its first barrier, and not after its last.
  template <class Left, class Right>
  SHOAL_DEVICE void add(Left x, Right y, int depth) {
    T *a = shared_memory<T>(), *b = a + kDepth * kPitch;
    x.fetch(depth), y.fetch(depth);
    SHOAL_UNROLL_BY(1)
    for (; depth > 0; depth -= kDepth) {
      sync_block();
      x.publish(a), y.publish(b);
      sync_block();
      if (depth > kDepth) x.fetch(depth - kDepth), y.fetch(depth - kDepth);
      if (top() < rows_ && side() < cols_) warp_.template add<kDepth, kPitch>(a + top(), b + side());
    }
  }

  // Calls f(row, element of `c`, sum) for this thread's entries. A warp's accesses to a row-major `c` fill whole
  // sectors.
  template <class F>
  SHOAL_DEVICE void for_entries(const Matrix<T>& c, F f) {
    const int first_row = top() + Warp::row(0), first_col = side() + lane_index() / 4;
    T* first = &c(first_row, first_col);
    SHOAL_UNROLL
    for (int i = 0; i < Warp::kRows; ++i) {
      const int down = i / 4 * 16 + i % 4;
      T* row = first + down * c.row_stride;
      SHOAL_UNROLL
      for (int j = 0; j < Warp::kCols; ++j)
        if (down < rows_ - first_row && 8 * j < cols_ - first_col)
          f(first_row + down, row[8 * j * c.col_stride], warp_.sum(i, j));
    }
  }

 private:
  SHOAL_DEVICE static int top() { return warp_index() / 2 * kWarp; }
  SHOAL_DEVICE static int side() { return warp_index() % 2 * kWarp; }

  int rows_, cols_;
  Warp warp_;
};

}  // namespace shoal::impl::gpu
