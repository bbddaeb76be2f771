// QL with explicit shifts, on the diagonal d and the couplings e, for CPU lanes and GPU threads (Bowdler, Martin,
// Reinsch and Wilkinson, "The QR and QL algorithms for symmetric matrices", Numer. Math. 11, 1968).
//
// A sweep starts afresh at each zero coupling and leaves a decoupled entry as it is, so matrices at different stages
// can share it. And unlike a chased bulge, its angles do not cancel where neighbours differ by more than 1 / eps.
#pragma once

#include "core/checkpoint.hpp"
#include "math/grading.hpp"

namespace shoal::impl {

// Sees the couplings from the last to the first, and keeps the 2 x 2 block around the first that is not negligible.
template <class R>
struct LeadingBlock {
  R top = 0, bottom = 0, coupling = 1;

  // Zeroes e if it is negligible, and returns where it is not.
  SHOAL_INLINE Mask<R> see(const R& above, const R& below, R& e, const R& floor) {
    const Mask<R> coupled = couples(e * e, above, below, floor);
    top = select(coupled, above, top), bottom = select(coupled, below, bottom);
    coupling = select(coupled, e, coupling), e = select(coupled, e, R(0));
    return coupled;
  }
  SHOAL_INLINE R wilkinson_shift() const {
    const R half = (bottom - top) * R(0.5), squared = coupling * coupling;
    return top - times_sign(squared * reciprocal(fast_sqrt(mul_add(half, half, squared)) + abs(half)), half);
  }
};

// T - shift I = Q L, then T <- L Q + shift I. The diagonal is changed by increments, so the shift is never added back.
template <class R>
struct QlSweep {
  R shift, pivot, c = 1, s = 0, moved = 0;

  SHOAL_INLINE QlSweep(const LeadingBlock<R>& block, const R& last)
      : shift(block.wilkinson_shift()), pivot(last - shift) {}

  // Finishes row i + 1, with the rotation (x, y) <- (c x - s y, s x + c y) of columns i and i + 1.
  SHOAL_INLINE void step(R* d, R* e, int i) {
    const R coupling = e[i], square = mul_add(pivot, pivot, coupling * coupling), inverse = inverse_root(square);
    const R g = c * coupling, diagonal = d[i] - shift;
    const Mask<R> split = coupling == R(0);
    e[i + 1] = s * select(split, pivot, square * inverse);
    s = select(split, R(0), coupling * inverse), c = select(split, R(1), pivot * inverse);
    pivot = mul_add(c, diagonal, -s * g);
    R move = s * mul_add(c, g, s * diagonal);  // GCC copies a const pack through the stack
    d[i + 1] += move - moved, moved = move;
  }
  // Finishes row i, the last that a step has reached.
  SHOAL_INLINE void finish(R* d, R* e, int i) const { e[i] = s * pivot, d[i] -= moved; }
};

inline constexpr int kSweepsPerRow = 30;

// For CPU lanes. `rotations` is one of cpu/row_rotations.hpp. Returns where it converged.
template <class R>
SHOAL_INLINE Mask<R> diagonalize(auto n, auto rotations, R* __restrict d, R* __restrict e, const Mask<R>& graded) {
  R norm = 0;
  for (int i = 0; i < n; ++i) norm = larger(norm, larger(abs(d[i]), abs(e[i])));
  const R floor = coupling_floor(graded, norm);
  Mask<R> coupled{};
  int low = 0;
  for (Index left = Index{kSweepsPerRow} * n;; --left) {
    checkpoint(Index{n} * n);
    LeadingBlock<R> block;
    coupled = Mask<R>{};
    for (int i = n - 2, end = low; i >= end; --i) {
      const Mask<R> here = block.see(d[i], d[i + 1], e[i], floor);
      coupled = coupled | here, low = any(here) ? i : low;
    }
    if (left == 0 || !any(coupled)) break;
    QlSweep<R> sweep(block, d[n - 1]);
    for (int i = n - 2; i >= low; --i) sweep.step(d, e, i), rotations.rotate(i, sweep.c, sweep.s);
    sweep.finish(d, e, low);
    rotations.end_sweep(low);
  }
  rotations.finish();
  return !coupled;
}

}  // namespace shoal::impl
