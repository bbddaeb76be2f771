// A tile of order W of a triangular system with one right-hand side, in shared memory. Each of W threads has a row.
#pragma once

#include "gpu/async_copy.hpp"
#include "gpu/team.hpp"
#include "math/divisor.hpp"
#include "ops/common/gpu_walk.hpp"

namespace shoal::impl {

// With kAdjoint, a step works with the adjoint of what was loaded.
template <class T, int W>
struct VectorTile {
  using Slot = gpu::Packet<T, 1>;
  static constexpr int kPitch = W + 1, kElements = W * kPitch, kTurn = 4;

  Slot* data;
  bool conjugated = false;
  Real<T> probe = 0;  // NaN once an entry that this thread used was not finite

  SHOAL_DEVICE static int rank() { return gpu::thread_index() & (W - 1); }

  // Starts the copies. `strictly` leaves out the diagonal of a triangle.
  SHOAL_DEVICE void load(const Matrix<T>& a, int rows, int cols, Part part = Part::all, bool strictly = false) {
    gpu::Walk<T> walk(a, rows, cols, part, strictly, rank());
    Slot* to = data + rank() * (walk.by_rows ? 1 : kPitch);
    const int step = walk.by_rows ? kPitch : 1;
    conjugated = a.conjugated;
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < (walk.by_rows ? rows : cols); first += kTurn) {
      SHOAL_UNROLL
      for (int line = first; line < first + kTurn; ++line, to += step)
        if (const T* entry = walk.next(); walk.covers(line)) gpu::start_copy(to->at, entry);
    }
  }

  // This thread's entry of the diagonal, or 1.
  template <bool kAdjoint>
  SHOAL_DEVICE T pivot(int n, bool unit_diagonal) {
    return noted(unit_diagonal || rank() >= n ? T(1) : entry<kAdjoint>(rank()));
  }

  // Solves with a triangle of order n. Each thread gives its entry of the right-hand side, and gets its unknown.
  template <bool kUpper, bool kAdjoint>
  SHOAL_DEVICE T substitute(T y, const Divisor<T>& divisor, int n) {
    const int waiting = kUpper || rank() < n ? rank() : 0;
    SHOAL_UNROLL
    for (int turn = 0; turn < W; turn += kTurn) {
      if ((kUpper ? W - kTurn - turn : turn + 1) >= n) continue;
      SHOAL_UNROLL
      for (int step = turn; step < smaller(turn + kTurn, W - 1); ++step) {
        const int k = kUpper ? W - 1 - step : step;
        const T x = entry<kAdjoint>(k), unknown = gpu::shuffle(y / divisor, k, W);
        if (kUpper ? waiting < k && k < n : waiting > k) y = mul_add(-noted(x), unknown, y);
      }
    }
    return y / divisor;
  }

  // This thread's row times the first `cols` entries of x, which is in shared memory.
  template <bool kAdjoint>
  SHOAL_DEVICE T product(const Slot* x, int cols) {
    T sum = 0;
    SHOAL_UNROLL_BY(8)
    for (int k = 0; k < cols; ++k) sum = mul_add(noted(entry<kAdjoint>(k)), Slot(x[k]).at[0], sum);
    return sum;
  }

 private:
  template <bool kAdjoint>
  SHOAL_DEVICE T entry(int k) const {
    const T x = Slot(data[kAdjoint ? k * kPitch + rank() : rank() * kPitch + k]).at[0];
    return Matrix<T>{nullptr, 0, 0, conjugated != kAdjoint}.oriented(x);
  }
  SHOAL_DEVICE T noted(T x) {
    probe = mul_add(real(x), Real<T>(0), probe);
    if constexpr (kIsComplex<T>) probe = mul_add(imag(x), Real<T>(0), probe);
    return x;
  }
};

}  // namespace shoal::impl
