// Square tiles of a matrix in shared memory, each moved by W threads of one warp.
#pragma once

#include "core/batch.hpp"
#include "gpu/team.hpp"
#include "math/scaling.hpp"

namespace shoal::impl::gpu {

// The part of a tile that is moved: the entries with row < rows, col < cols and row <= col + reach.
struct Region {
  static constexpr int kAll = kWarp, kUpper = 0, kStrictlyUpper = -1;
  int rows, cols, reach = kAll;
};

// Nothing here synchronizes: the caller puts sync_warp between a write and another thread's read.
template <class T, int W>
struct Tile {
  static constexpr int kRun = 16 / sizeof(T);  // the elements of one access
  static constexpr int kPitch = W + kRun;      // columns W and up are free for the caller's use
  static constexpr int kElements = W * kPitch;
  using Run = Packet<T, kRun>;

  T* data;

  SHOAL_DEVICE static int rank() {
    int own = thread_index() % W;
#if defined(SHOAL_GPU_HIP) && defined(__HIP_DEVICE_COMPILE__)
    // Or the compiler computes every address of a tile before the outermost loop, and spills 200 registers.
    asm volatile("" : "+v"(own));
#endif
    return own;
  }
  SHOAL_DEVICE T get(int row, int col) const { return Packet<T, 1>::load(data + row * kPitch + col).at[0]; }
  SHOAL_DEVICE void set(int row, int col, T x) const { Packet<T, 1>{x}.store(data + row * kPitch + col); }
  SHOAL_DEVICE Run run(int row, int col) const { return Run::load(data + row * kPitch + col); }

  // Calls f(k, entry (row, col + k)) for first <= k < kCount, where col is a multiple of kRun.
  template <int kCount, class F>
  SHOAL_DEVICE void for_entries(int row, int col, int first, F f) const {
    SHOAL_UNROLL
    for (int k = 0; k < kCount; k += kRun) {
      if (k + kRun <= first) continue;
      const Run entries = run(row, col + k);
      SHOAL_UNROLL
      for (int e = 0; e < kRun; ++e)
        if (k + e >= first) f(k + e, entries.at[e]);
    }
  }

  // Sets the tile to zero outside the region. Returns whether all that this thread read is finite.
  SHOAL_DEVICE bool load(const Matrix<T>& from, Region region, bool real_diagonal = false) const {
    constexpr int kInFlight = smaller<int>(W, 256 / sizeof(T));
    const Walk walk(from, region);
    const T* source = walk.start;
    Extent<Real<T>> extent;
#ifdef SHOAL_GPU_HIP
    SHOAL_UNROLL_BY(1)  // or the compiler starts all the loads at once, and spills
#else
    SHOAL_UNROLL
#endif
    for (int first = 0; first < W; first += kInFlight) {
      Run runs[kInFlight / kRun];
      SHOAL_UNROLL
      for (int k = 0; k < kInFlight; ++k, source += walk.step)
        runs[k / kRun].at[k % kRun] = walk.covers(first + k) ? *source : T(0);
      SHOAL_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        T& x = runs[k / kRun].at[k % kRun];
        x = real_diagonal && first + k == rank() ? T(real(x)) : from.oriented(x);
        extent.add(x);
      }
      if (walk.down) {
        SHOAL_UNROLL
        for (int k = 0; k < kInFlight; ++k) set(first + k, rank(), runs[k / kRun].at[k % kRun]);
      } else {
        SHOAL_UNROLL
        for (int k = 0; k < kInFlight; k += kRun) runs[k / kRun].store(data + rank() * kPitch + first + k);
      }
    }
    return extent.probe == 0;
  }

  SHOAL_DEVICE void store(const Matrix<T>& to, Region region) const {
    constexpr int kStep = 8;
    const Walk walk(to, region);
    T* target = walk.start;
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < walk.end; first += kStep) {
      Run runs[kStep / kRun];
      if (walk.down) {
        SHOAL_UNROLL
        for (int k = 0; k < kStep; ++k) runs[k / kRun].at[k % kRun] = get(first + k, rank());
      } else {
        SHOAL_UNROLL
        for (int k = 0; k < kStep; k += kRun) runs[k / kRun] = run(rank(), first + k);
      }
      SHOAL_UNROLL
      for (int k = 0; k < kStep; ++k, target += walk.step)
        if (walk.covers(first + k)) *target = to.oriented(runs[k / kRun].at[k % kRun]);
    }
  }

  // Sets the region of a matrix to zero.
  SHOAL_DEVICE static void clear(const Matrix<T>& to, Region region) {
    const Walk walk(to, region);
    SHOAL_UNROLL_BY(4)
    for (int k = walk.begin; k < walk.end; ++k) walk.start[k * walk.step] = T(0);
  }

 private:
  // Neighbouring threads take neighbours in memory: each goes down its own column, or else along its own row.
  struct Walk {
    bool down;
    int begin, end;
    Index step;
    T* start;

    SHOAL_DEVICE Walk(const Matrix<T>& a, Region region)
        : down(region.rows == 1 || (region.cols != 1 && a.row_major())),
          begin(down ? 0 : larger(rank() - region.reach, 0)),
          end(down ? smaller(region.rows, rank() + region.reach + 1) : region.cols),
          step(down ? a.row_stride : a.col_stride),
          start(a.data + rank() * (down ? a.col_stride : a.row_stride)) {
      if (rank() >= (down ? region.cols : region.rows) || end < begin) begin = end = 0;
    }
    SHOAL_DEVICE bool covers(int k) const { return unsigned(k - begin) < unsigned(end - begin); }
  };
};

}  // namespace shoal::impl::gpu
