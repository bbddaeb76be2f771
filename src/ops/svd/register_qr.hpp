// Implicit QR on a bidiagonal matrix in a GPU thread's registers. The sweep is unrolled, and a thread skips the steps
// outside its last unreduced block.
#pragma once

#include "gpu/portability.hpp"
#include "ops/svd/bidiagonal_qr.hpp"

namespace shoal::impl {

SHOAL_DEVICE int highest_bit(unsigned x) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(int(x));
#else
  return 31 - __builtin_clz(x);
#endif
}

// Calls rotate(i, right, left) for the rotations of columns and of rows i and i + 1. Returns whether it converged.
template <int N, class R>
SHOAL_DEVICE bool diagonalize_in_registers(R (&d)[N], R (&e)[N], auto rotate) {
  static_assert(N <= 32);
  R norm = 0;
  SHOAL_UNROLL
  for (int i = 0; i < N; ++i) norm = larger(norm, larger(abs(d[i]), abs(e[i])));
  const R negligible = norm * kEps<R>, tiny = negligible / 8;
  unsigned coupled = 0;  // bit i says that e[i] counts
  SHOAL_UNROLL
  for (int i = 0; i < N - 1; ++i) coupled |= abs(e[i]) > negligible ? 1U << i : 0;
  SHOAL_UNROLL_BY(1)
  for (int sweep = 0; coupled != 0; ++sweep) {
    if (sweep == 30 * N) return false;
    const int last = highest_bit(coupled), first = highest_bit((~coupled & ((1U << last) - 1)) << 1 | 1U);
    const unsigned block = coupled >> first << first;
    BlockEnd<R> end;
    R top = 1, least = 1;
    SHOAL_UNROLL
    for (int i = 0; i < N - 1; ++i) {
      if ((block >> i & 1U) != 0) least = smaller(least, abs(d[i]));
      if (i == first) top = d[i];
      if (i == last) end = {i > 0 ? e[larger(i - 1, 0)] : 0, d[i], e[i], d[i + 1]};
    }
    if (first == last) end.above = 0;
    const R start = end.start_of_sweep(top, least > tiny);

    R f = 0, bulge = 0;
    coupled &= ~block;
    SHOAL_UNROLL
    for (int i = 0; i < N - 1; ++i) {
      if ((block >> i & 1U) == 0) continue;
      const Givens<R> right(i == first ? start : f, i == first ? e[i] : bulge, true);
      if (i > 0) {
        e[larger(i - 1, 0)] = i == first ? 0 : right.r;
        coupled |= i != first && abs(right.r) > negligible ? 1U << i >> 1 : 0;
      }
      const Givens<R> left = chase(right, d[i], e[i], d[i + 1], true);
      f = e[i], bulge = left.s * e[i + 1], e[i + 1] *= left.c;
      rotate(i, right, left);
    }
    coupled |= abs(f) > negligible ? 1U << last : 0;
  }
  return true;
}

}  // namespace shoal::impl
