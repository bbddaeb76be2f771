// exp(A) = exp(A / 2^s)^(2^s), written once for SIMD lanes, GPU teams and whole blocks.
//
// The small exponential is Taylor's polynomial of degree 18, in five products (Bader, Blanes and Casas, "Computing the
// matrix exponential with an optimized Taylor polynomial approximation", Mathematics 7, 2019). s comes from the norm of
// A^6, which unlike that of A does not overscale nonnormal matrices, and triangular matrices have their diagonals
// replaced at each squaring (Al-Mohy and Higham, "A new scaling and squaring algorithm for the matrix exponential",
// SIAM J. Matrix Anal. Appl. 31, 2009).
//
// A diagonal entry is held without its 1, its "unit", for as long as it lies near 1. The slow modes of a stiff matrix
// would otherwise be rounded away before the first squaring.
#pragma once

#include "math/scaling.hpp"
#include "shoal/core.h"

namespace shoal::impl {

// The five working matrices are numbered. They start as A, A^2, A^3 and A^6, and the last receives the result.
inline constexpr int kWorkingMatrices = 5, kSixthPower = 3, kResult = 4;

// The truncated terms are below rounding up to a norm of 1.09 in double precision and 3.01 in single. There 1.5 is
// better, since the terms of a decaying exponential cancel. This is the sixth power.
template <class R>
inline constexpr Number<R> kTaylorReach = sizeof(Number<R>) == 4 ? 11.39 : 1.677;
// Up to this norm of A^6, the sixth power of its scale is a normal number.
template <class R>
inline constexpr Number<R> kLargestSixthPower = sizeof(Number<R>) == 4 ? 0x1p96 : 0x1p768;

// A bound on the norm of a matrix of order n, from its largest real or imaginary part.
template <class E, class R = Real<E>>
SHOAL_INLINE R norm_bound(int n, const R& extent) {
  return extent * (Number<E>(n) * Number<E>(kIsComplex<E> ? 1.4143 : 1));
}

// The power of two that brings A within reach, from the finite norm of A^6.
template <class R>
SHOAL_INLINE R taylor_scale(R norm) {
  R scale = 1;
  for (Mask<R> far = norm > R(kTaylorReach<R>); any(far); far = norm > R(kTaylorReach<R>))
    scale = select(far, scale * R(0.5), scale), norm = select(far, norm * R(1.0 / 64), norm);
  return scale;
}

// Turns one entry of the powers into that of five sums of scaled powers. With P = x0 x1 + x2, the polynomial less its
// constant term is then (x3 + P) P + (x4 + k P). The coefficients solve the paper's equations in that form.
template <class E, class R = Real<E>>
SHOAL_INLINE void combine_powers(auto x, const R& scale) {
  using N = Number<E>;
  R square = scale * scale, cube = square * scale;
  E a1 = x(0) * scale, a2 = x(1) * square, a3 = x(2) * cube, a6 = x(3) * (cube * cube);
  const auto sum = [&](N c1, N c2, N c3, N c6) __attribute__((always_inline)) {
    return mul_add(R(c1), a1, mul_add(R(c2), a2, mul_add(R(c3), a3, a6 * R(c6))));
  };
  x(0) = mul_add(R(N(-0.09214291407138106)), a1,
                 mul_add(R(N(-0.007371433125710485)), a2, a3 * R(N(-0.0008190481250789427))));
  x(1) = mul_add(R(N(-0.10057640075683594)), a2, mul_add(R(N(-0.0184478759765625)), a3, a6 * R(N(-0x1p-16))));
  x(2) = sum(N(-0.06764045190713819), N(0.06759613017704597), N(0.029555257042931552), N(-1.391802575160607e-05));
  x(3) = sum(N(1.680158138789062), N(0.05717798464788655), N(-0.0069821012248805206), N(3.3497501708607054e-05));
  x(4) = sum(N(0.24591022090110864), N(1.3626670832081904), N(0.4989210256916943), N(-0.0006409274300585366));
}

// Adds P, which is in x2, to x3 and x4.
template <class E>
SHOAL_INLINE void add_inner_product(auto x) {
  E p = x(2);
  x(3) += p, x(4) = mul_add(Real<E>(Number<E>(-11.148502971774368)), p, x(4));
}

// The C library's exponential of each lane, in double precision. Few matrices need it, so it stays out of line.
template <class E>
#if defined(__CUDACC__) || defined(__HIPCC__)
__host__ __device__
#endif
    __attribute__((noinline)) E exp_of_lanes(E x) {
  auto* parts = reinterpret_cast<Number<E>*>(&x);
  for (int l = 0; l < kLanes<E>; ++l) {
    const double modulus = std::exp(double{parts[l]});
    if constexpr (kIsComplex<E>) {
      const double angle = parts[kLanes<E> + l];
      parts[l] = Number<E>(modulus * std::cos(angle)), parts[kLanes<E> + l] = Number<E>(modulus * std::sin(angle));
    } else {
      parts[l] = Number<E>(modulus);
    }
  }
  return x;
}

// For a diagonal entry of exp(time A): gives it its unit once it has left 1, and at time 1.
template <class E, class R = Real<E>>
SHOAL_INLINE void settle_diagonal(E& entry, R& unit, const E& original, const R& time, const Mask<R>& triangular) {
  const Mask<R> leaves = (unit > R(0)) & ((largest_part(entry) > R(0.5)) | (time == R(1)));
  entry = select(leaves, entry + E(R(1)), entry), unit = select(leaves, R(0), unit);
  if (const Mask<R> known = triangular & (unit == R(0)); any(known))
    entry = select(known, exp_of_lanes<E>(original * time), entry);
}

// Takes A in matrix 0, leaves exp(A) or NaN in matrix kResult, and returns info. `work` has:
//   n, the order
//   each(f)                 f(row, col, x) for this thread's entries, where x(k) is the entry of matrix k
//   each_diagonal(f)        f(x, original, unit) for those of the diagonal, with two places that it keeps for each
//   unit(i)                 any row's, after a product
//   multiply(c, a, b, add)  matrix c becomes, or is increased by, the product of matrices a and b
//   largest(x), in_step(mask)   as a crew has (ops/common/crew.hpp)
template <class E, class Work, class R = Real<E>>
SHOAL_INLINE R exponentiate(Work& work) {
  const auto extent_of = [&](int k) __attribute__((always_inline)) {
    Extent<R> extent;
    work.each([&](int, int, auto x) __attribute__((always_inline)) { extent.add(x(k)); });
    return work.largest(extent.value());
  };

  R probe = 0, below = 0, above = 0;
  work.each([&](int i, int j, auto x) __attribute__((always_inline)) {
    Extent<R> own;
    own.add(x(0));
    probe += own.probe;
    if (i > j) below = larger(below, own.largest);
    if (i < j) above = larger(above, own.largest);
  });
  const Mask<R> finite = is_finite(work.largest(Extent<R>{0, probe}.value()));
  const Mask<R> triangular = (work.largest(below) == R(0)) | (work.largest(above) == R(0));
  if (any(!finite))
    work.each([&](int, int, auto x) __attribute__((always_inline)) { x(0) = select(finite, x(0), E(R(0))); });
  work.each_diagonal([&](auto x, E& original, R& unit) __attribute__((always_inline)) { original = x(0), unit = 1; });

  // A matrix whose powers come near overflow needs at least 16 squarings, and is scaled by that much first.
  R time = 1, norm;
  while (true) {
    work.multiply(1, 0, 0, false), work.multiply(2, 1, 0, false), work.multiply(kSixthPower, 2, 2, false);
    norm = norm_bound<E>(work.n, extent_of(kSixthPower));
    const Mask<R> huge = norm > R(kLargestSixthPower<R>);
    if (!work.in_step(huge)) break;
    R step = select(huge, R(0x1p-16), R(1));
    time = time * step;
    work.each([&](int, int, auto x) __attribute__((always_inline)) { x(0) = x(0) * step; });
  }
  R scale = taylor_scale(norm);
  time = time * scale;
  work.each([&](int, int, auto x) __attribute__((always_inline)) { combine_powers<E>(x, scale); });
  work.multiply(2, 0, 1, true);
  work.each([&](int, int, auto x) __attribute__((always_inline)) { add_inner_product<E>(x); });
  work.multiply(kResult, 3, 2, true);

  // With the units D, (D + X)^2 = D + (D X + X D + X^2).
  while (true) {
    work.each_diagonal([&](auto x, E& original, R& unit) __attribute__((always_inline)) {
      settle_diagonal(x(kResult), unit, original, time, triangular);
    });
    const Mask<R> early = time < R(1);
    if (!work.in_step(early)) break;
    work.multiply(0, kResult, kResult, false);
    work.each([&](int i, int j, auto x) __attribute__((always_inline)) {
      x(kResult) = select(early, mul_add(work.unit(i) + work.unit(j), x(kResult), x(0)), x(kResult));
    });
    time = select(early, time + time, time);
  }

  R info =
      select(finite, select(is_finite(extent_of(kResult)), R(0), R(SHOAL_INFO_OVERFLOW)), R(SHOAL_INFO_NOT_FINITE));
  if (any(info != R(0))) {
    work.each([&](int, int, auto x) __attribute__((always_inline)) {
      x(kResult) = select(info != R(0), filled<E>(R(kNaN<R>)), x(kResult));
    });
  }
  return info;
}

}  // namespace shoal::impl
