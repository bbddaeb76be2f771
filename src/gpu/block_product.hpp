// A 64 x 64 tile of a matrix product, by a block of four warps. The factors are functions, so a kernel can mask or
// compute their entries as they are needed.
#pragma once

#include "gpu/warp_product.hpp"

namespace shoal::impl::gpu {

// entry(line, k) is step k of the sum in a row of the left factor, or in a column of the right one.
template <class Entry>
struct Factor {
  Entry entry;
  bool along_k;  // whether the next k, rather than the next line, is the neighbour in memory
  bool conjugated;
};
template <class Entry>
SHOAL_DEVICE Factor<Entry> factor(Entry entry, bool along_k, bool conjugated = false) {
  return {entry, along_k, conjugated};
}

inline constexpr int kProductSide = 2 * kWarp, kProductThreads = 4 * kWarp;

template <class T>
class BlockProduct {
  static constexpr int kDepth = sizeof(T) == 4 ? 16 : 8, kPitch = kProductSide + 4;
  using Warp = WarpProduct<T>;

 public:
  static constexpr std::size_t kSharedBytes = sizeof(T) * 2 * kDepth * kPitch;
  static constexpr int kResidentBlocks = sizeof(T) == 4 ? 4 : (sizeof(T) == 8 ? 3 : 2);  // the most that do not spill

  // Only the first `rows` and `cols` of the tile exist; either may exceed its side.
  SHOAL_DEVICE BlockProduct(int rows, int cols) : rows_(rows), cols_(cols) {}

  // Adds the first `depth` steps. It reads the factors before its first barrier, and not after its last.
  template <class Left, class Right>
  SHOAL_DEVICE void add(const Factor<Left>& left, const Factor<Right>& right, int depth) {
    T *a = shared_memory<T>(), *b = a + kDepth * kPitch;
    Slab<false> x;
    Slab<true> y;
    SHOAL_UNROLL_BY(1)
    for (int next = 0;; next += kDepth) {
      if (next < depth) x.fetch(left, rows_, next, depth), y.fetch(right, cols_, next, depth);
      if (next > 0 && top() < rows_ && side() < cols_) warp_.template add<kDepth, kPitch>(a + top(), b + side());
      if (next >= depth) break;
      sync_block();
      x.publish(left, a), y.publish(right, b);
      sync_block();
    }
  }

  // Calls f(row, col, sum) for this thread's entries. A warp's accesses to a row-major matrix fill whole sectors.
  template <class F>
  SHOAL_DEVICE void for_entries(F f) {
    SHOAL_UNROLL
    for (int i = 0; i < Warp::kRows; ++i) {
      SHOAL_UNROLL
      for (int j = 0; j < Warp::kCols; ++j) {
        const int row = top() + Warp::row(i), col = side() + lane_index() / 4 + 8 * j;
        if (row < rows_ && col < cols_) f(row, col, warp_.sum(i, j));
      }
    }
  }

 private:
  SHOAL_DEVICE static int top() { return warp_index() / 2 * kWarp; }
  SHOAL_DEVICE static int side() { return warp_index() % 2 * kWarp; }

  // A thread's share of kDepth steps of one factor, on its way to shared memory.
  template <bool kRight>
  class Slab {
   public:
    template <class Entry>
    SHOAL_DEVICE void fetch(const Factor<Entry>& from, int lines, int first, int depth) {
      for_places(from.along_k, [&](int r, int /*place*/, int line, int k) {
        values_[r] = line < lines && k < depth - first ? T(from.entry(line, first + k)) : T(0);
      });
    }
    template <class Entry>
    SHOAL_DEVICE void publish(const Factor<Entry>& from, T* to) const {
      for_places(from.along_k, [&](int r, int place, int /*line*/, int k) {
        Packet<T, 1>{from.conjugated ? conj(values_[r]) : values_[r]}.store(to + k * kPitch + place);
      });
    }

   private:
    static constexpr int kCount = kProductSide * kDepth / kProductThreads;

    // The columns are shuffled so that those of one thread are 8 apart. This only moves bits, so it is additive.
    SHOAL_DEVICE static constexpr int line_at(unsigned place) {
      constexpr unsigned kRun = Warp::kRun;
      return int(kRight ? place / (8 * kRun) * (8 * kRun) + place % kRun * 8 + place / kRun % 8 : place);
    }

    template <class F>
    SHOAL_DEVICE static void for_places(bool along_k, F f) {
      const auto own = static_cast<unsigned>(thread_index());
      if (along_k) {
        SHOAL_UNROLL
        for (int r = 0; r < kCount; ++r)
          f(r, int(own / 8) + r % 4 * 16, line_at(own / 8) + line_at(r % 4 * 16), int(own % 8) + r / 4 * 8);
      } else {
        SHOAL_UNROLL
        for (int r = 0; r < kCount; ++r)
          f(r, int(own % kProductSide), line_at(own % kProductSide), int(own / kProductSide) + 2 * r);
      }
    }

    T values_[kCount];
  };

  int rows_, cols_;
  Warp warp_;
};

}  // namespace shoal::impl::gpu
