// Full-rank least squares for m >= n: R x = (Q^H b)[:n], and the rest of Q^H b is the residual.
// (Golub, "Numerical methods for solving linear least squares problems", 1965.)
#pragma once

#include "core/checkpoint.hpp"
#include "math/householder.hpp"

namespace shoal::impl {

// The info of a matrix whose diagonal of R has the moduli size(0), ..., size(n - 1).
template <class R, class Size>
SHOAL_INLINE R rank_info(auto n, int order, double rcond, Size size) {
  R largest = 0, info = 0;
  SHOAL_UNROLL
  for (int k = 0; k < n; ++k) largest = larger(largest, size(k));
  const R threshold = largest * R(Number<R>(rcond));
  SHOAL_UNROLL
  for (int k = n - 1; k >= 0; --k)
    if (k < order) info = select(size(k) > threshold, info, R(Number<R>(k + 1)));
  return info;
}

// The same where entry k of the diagonal is scaled(k) power(k), which may be out of range.
template <class R>
SHOAL_INLINE R scaled_rank_info(auto n, int order, double rcond, auto scaled, auto power) {
  R largest = 0;
  SHOAL_UNROLL
  for (int k = 0; k < n; ++k) largest = larger(largest, power(k));
  const R step = kEps<R> * kEps<R>, inverse_step = 1 / (kEps<R> * kEps<R>);
  const R boost = select(largest < R(kUnderflow<R>), inverse_step, select(R(1 / kUnderflow<R>) < largest, step, R(1)));
  return rank_info<R>(n, order, rcond, [&](int k) { return abs(scaled(k)) * (power(k) * boost); });
}

// x p q for powers of two. If p q is out of range, both lie on the same side of 1 and may come one after the other.
template <class E, class R>
SHOAL_INLINE E times_powers(const E& x, const R& p, const R& q) {
  const R both = p * q;
  const Mask<R> in_range = (both > R(0)) & (both < R(kInfinity<R>));
  return any(!in_range) ? select(in_range, x * both, x * p * q) : x * both;
}

template <class R>
SHOAL_INLINE R lstsq_info(const Mask<R>& finite, const R& of_rank, const Mask<R>& in_range) {
  return select(finite & (of_rank != R(0)), of_rank, qr_info<R>(finite, in_range));
}

// The columns `a` are those of R, zeros from `order` to n, and those of Q^H B up to `width`, each over its entry of
// `powers`. The solutions replace the top of B. The system was multiplied by `shift`, which the residuals undo. Returns
// info.
template <class E, class R = Real<E>>
SHOAL_INLINE R substitute_back(auto m, auto n, auto width, int order, auto&& a, const R* powers, R* residuals,
                               double rcond, const Mask<R>& finite, const R& shift) {
  const R of_rank =
      scaled_rank_info<R>(n, order, rcond, [&](int k) { return real(a[k][k]); }, [&](int k) { return powers[k]; });
  Extent<R> solutions;
  SHOAL_UNROLL
  for (int j = n; j < width; ++j) {
    checkpoint(Index{n} * n);
    E* y = a[j];
    R squares = 0;
    const auto add_square = [&](int i) __attribute__((always_inline)) {
      if (i >= order) squares = dot_add(y[i], y[i], squares);
    };
    sum_in_blocks(0, m, add_square, squares);
    const R power = powers[j] / shift;
    residuals[j - n] = select(squares == R(0), R(0), squares * power * power);
    SHOAL_UNROLL
    for (int k = n - 1; k >= 0; --k) {
      if (k >= order) continue;
      const E x = y[k] * -reciprocal(real(a[k][k]));
      SHOAL_UNROLL
      for (int i = 0; i < k; ++i) y[i] = mul_add(a[k][i], x, y[i]);
      solutions.add(y[k] = times_powers(-x, powers[j], reciprocal(powers[k])));
    }
  }
  const R info = lstsq_info<R>(finite, of_rank, is_finite(solutions.value()));
  SHOAL_UNROLL
  for (int j = n; j < width; ++j) spoil<E>(n, a[j], info), spoil(1, residuals + (j - n), info);
  return info;
}

}  // namespace shoal::impl
