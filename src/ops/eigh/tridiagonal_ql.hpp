// Implicit QL for CPU lanes, on the diagonal d and the couplings e.
#pragma once

#include "core/checkpoint.hpp"
#include "core/scalar.hpp"

namespace shoal::impl {

// Marks the couplings of each lane's first unreduced block at or after `low`, and returns its last diagonal entry less
// Wilkinson's shift.
template <class R>
SHOAL_INLINE R find_blocks(auto n, int low, const R* d, const R* e, const R& tol, Mask<R>* in_block) {
  Mask<R> started{}, ended{};
  R d0 = 0, d1 = 0, e0 = 1, last = 0;
  for (int i = low; i < n - 1; ++i) {
    const Mask<R> coupled = tol < abs(e[i]), inside = coupled & !ended, first = inside & !started;
    d0 = select(first, d[i], d0), d1 = select(first, d[i + 1], d1), e0 = select(first, e[i], e0);
    last = select(inside, d[i + 1], last);
    in_block[i] = inside, ended = ended | (started & !coupled), started = started | coupled;
  }
  const R half = (d1 - d0) * R(0.5), squared = e0 * e0;
  return last - d0 + squared / (half + times_sign(sqrt(mul_add(half, half, squared)), half));
}

// Each lane sweeps its own block and applies identity rotations outside it; lockstep deflation costs 30% more.
// Returns where it converged.
template <class R>
SHOAL_INLINE Mask<R> diagonalize(auto n, auto rotations, R* __restrict d, R* __restrict e,
                                 Mask<R>* __restrict in_block) {
  R tol = 0;
  for (int i = 0; i < n; ++i) tol = larger(tol, larger(abs(d[i]), abs(e[i])));
  tol = tol * R(kEps<R> / 2);
  int low = 0;
  for (Index sweep = 0; sweep < Index{30} * n; ++sweep) {
    checkpoint(Index{n} * n);
    while (low < n - 1 && !any(tol < abs(e[low]))) ++low;
    if (low == n - 1) break;
    R g = find_blocks(n, low, d, e, tol, in_block), s = 1, c = 1, below = d[n - 1];
    Mask<R> chasing{};
    for (int i = n - 2; i >= low; --i) {
      const Mask<R> inside = in_block[i];
      const R ei = e[i], di = d[i], bulge = select(chasing, s * ei, ei), b = c * ei;
      const R square = mul_add(bulge, bulge, g * g), inverse = inverse_root(square), norm = square * inverse;
      const Mask<R> rotate = inside & (square > R(kUnderflow<R>));
      s = select(rotate, bulge * inverse, R(0)), c = select(rotate, g * inverse, R(1));
      e[i + 1] = select(inside & chasing, select(rotate, norm, g), e[i + 1]);
      const R r = mul_add(di - below, s, (b + b) * c);
      d[i + 1] = mul_add(s, r, below), below = mul_add(-s, r, di);
      g = select(inside, mul_add(c, r, -b), g), e[i] = select(inside, g, ei), chasing = inside;
      rotations.rotate(i, c, s);
    }
    d[low] = below;
    rotations.end_sweep(low);
  }
  rotations.finish();
  Mask<R> coupled{};
  for (int i = low; i < n - 1; ++i) coupled = coupled | (tol < abs(e[i]));
  return !coupled;
}

}  // namespace shoal::impl
