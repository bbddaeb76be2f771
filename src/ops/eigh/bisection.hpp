// Eigenvalues of a tridiagonal matrix by bisection, one in each GPU thread (Barth, Martin and Wilkinson, "Calculation
// of the eigenvalues of a symmetric tridiagonal matrix by the method of bisection", Numer. Math. 9, 1967).
#pragma once

#include "gpu/team.hpp"

namespace shoal::impl {

// Row k of the matrix, divided by a bound on its eigenvalues unless it is graded.
template <class R>
struct alignas(2 * sizeof(R)) SturmRow {
  R diagonal, coupling_squared;  // the coupling is to the row before
};

// A power of two above Gershgorin's bound, given the largest |d[k]| + |e[k - 1]| + |e[k]|.
template <class R>
SHOAL_DEVICE R spectral_bound(R largest_row) {
  return 2 * power_of_two_below(larger(largest_row, R(1)));
}

// Divided couplings are kept above a floor, so that the sequence of sturm_value shrinks by at most about eps^2 a row.
template <class R>
SHOAL_DEVICE SturmRow<R> sturm_row(R diagonal, R coupling, R bound, bool graded) {
  if (graded) return {diagonal, coupling * coupling};
  const R scale = reciprocal(bound), e = larger(abs(coupling) * scale, kEps<R> / 16);
  return {diagonal * scale, e * e};
}

// Fills the rows up to a multiple of four, with an eigenvalue above all others.
template <class R>
SHOAL_DEVICE SturmRow<R> sturm_padding() {
  return {2, 0};
}

template <class R>
struct SturmValue {
  int below;  // the number of eigenvalues below x
  R p;        // det(T - x I) is p 2^exponent, up to a constant
  int exponent;
};

// Counts the sign changes in p[k] = (d[k] - x) p[k-1] - e[k]^2 p[k-2], which needs no division.
template <class R>
SHOAL_DEVICE SturmValue<R> sturm_value(const SturmRow<R>* rows, int n, R x) {
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  constexpr int kSignShift = 8 * sizeof(R) - 1, kFraction = std::numeric_limits<R>::digits - 1;
  constexpr R kHigh = sizeof(R) == 4 ? R(0x1p116) : R(1);  // leaves room for four rows, up and down
  R before = 0, p = kHigh;
  int below = 0, exponent = 0;
  SHOAL_UNROLL_BY(2)
  for (int group = 0; group < n; group += 4) {
    const auto four = gpu::Packet<SturmRow<R>, 4>::load(rows + group);
    SHOAL_UNROLL
    for (const SturmRow<R>& row : four.at) {
      const R next = mul_add(row.diagonal - x, p, -(row.coupling_squared * before));
      below += static_cast<int>((bits_as<Bits>(next) ^ bits_as<Bits>(p)) >> kSignShift);
      before = p, p = next;
    }
    // 2^(1 - e) for 2^e, by flipping the exponent's bits.
    const Bits infinity = bits_as<Bits>(kInfinity<R>),
               size = larger(bits_as<Bits>(p) & infinity, bits_as<Bits>(before) & infinity);
    const R inverse = bits_as<R>(size ^ infinity);
    p = p * inverse * kHigh, before = before * inverse * kHigh, exponent += static_cast<int>(size >> kFraction);
  }
  return {below, p, exponent};
}

// Eigenvalue `index` of the divided matrix. Threads halve the same interval until their eigenvalues part, so the
// results ascend. In double precision, secant steps on the determinant take over there, for as long as they keep
// shrinking.
template <class R>
SHOAL_DEVICE R bisect(const SturmRow<R>* rows, int n, int index) {
  constexpr R kWidth = kEps<R> / 2;
  R low = -1, high = 1, x = 0, last_step = 2, step_before = 2;
  int below_low = 0, below_high = n;
  SturmValue<R> previous = {};
  SHOAL_UNROLL_BY(1)
  for (int round = 0; round < 256; ++round) {
    const SturmValue<R> value = sturm_value(rows, n, x);
    const bool above = value.below > index;
    (above ? high : low) = x, (above ? below_high : below_low) = value.below;
    R next = (low + high) / 2;
    if (high - low <= kWidth) return next;
    if (sizeof(R) == 8 && below_high - below_low == 1) {
      const R rise = std::ldexp(previous.p, previous.exponent - value.exponent) - value.p;
      const R secant = last_step * (value.p * reciprocal(rise));
      // A step of the final width closes the interval from the other side.
      const R step = abs(secant) < kWidth ? (above ? -kWidth : kWidth) : secant;
      if (x + step > low && x + step < high && 2 * abs(step) < abs(step_before)) next = x + step;
    }
    step_before = last_step, last_step = next - x, previous = value, x = next;
  }
  return x;
}

// The number of eigenvalues below x, as that of the negative pivots q[k] = d[k] - x - e[k]^2 / q[k-1]. It is exact for
// a matrix whose entries differ by a few ulps each, however small they are (Kahan, 1966).
template <class R>
SHOAL_DEVICE int negative_pivots(const SturmRow<R>* rows, int n, R x) {
  R q = 1;
  int below = 0;
  SHOAL_UNROLL_BY(4)
  for (int k = 0; k < n; ++k) {
    const SturmRow<R> row = rows[k];
    const R least = row.coupling_squared * kUnderflow<R> + kSmallestNormal<R>;  // keeps the quotient finite
    q = mul_add(-row.coupling_squared, reciprocal(abs(q) < least ? times_sign(least, q) : q), row.diagonal - x);
    below += int{q < 0};
  }
  return below;
}

// Eigenvalue `index` to its last bit. Each round settles one bit of its magnitude, the exponent's first.
template <class R>
SHOAL_DEVICE R bisect_bits(const SturmRow<R>* rows, int n, int index, R bound) {
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  const bool negative = negative_pivots(rows, n, R(0)) > index;
  Bits found = 0;
  SHOAL_UNROLL_BY(1)
  for (Bits bit = Bits{1} << (8 * sizeof(R) - 2); bit != 0; bit >>= 1) {
    const R size = bits_as<R>(smaller(found | bit, bits_as<Bits>(bound)));
    if ((negative_pivots(rows, n, negative ? -size : size) > index) == negative) found |= bit;
  }
  const R size = bits_as<R>(found);
  return size < kUnderflow<R> ? R(0) : (negative ? -size : size);
}

template <class R>
SHOAL_DEVICE R tridiagonal_eigenvalue(const SturmRow<R>* rows, int n, int index, R bound, bool graded) {
  return graded ? bisect_bits(rows, n, index, bound) : bisect(rows, n, index) * bound;
}

}  // namespace shoal::impl
