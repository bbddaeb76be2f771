// Full-rank least squares for m >= n: R x = (Q^H b)[:n], and the rest of Q^H b is the residual.
#pragma once

#include "core/checkpoint.hpp"
#include "ops/qr/householder.hpp"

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
  return select(is_finite(largest), info, R(SHOAL_INFO_OVERFLOW));
}

template <class R>
SHOAL_INLINE R lstsq_info(const Mask<R>& finite, const R& of_rank, const Mask<R>& in_range) {
  return select(finite & (of_rank != R(0)), of_rank, qr_info<R>(finite, in_range));
}

// The columns `a` are those of A, zeros from `order` to n, and those of B up to `width`. The solutions replace the top
// of B. `tau` and `powers` are work space for `width` entries. Returns info.
template <class E, class R = Real<E>>
SHOAL_INLINE R solve_by_qr(auto m, auto n, auto width, int order, auto&& a, E* tau, R* powers, R* residuals,
                           double rcond) {
  const Mask<R> finite = scale_columns(m, width, a, powers);
  factor_columns(m, width, n, a, tau);
  const R of_rank = rank_info<R>(n, order, rcond, [&](int k) { return abs(real(a[k][k])) * powers[k]; });
  Extent<R> solutions;
  SHOAL_UNROLL
  for (int j = n; j < width; ++j) {
    checkpoint(Index{n} * n);
    E* y = a[j];
    R squares = 0;
    SHOAL_UNROLL
    for (int i = 0; i < m; ++i)
      if (i >= order) squares = dot_add(y[i], y[i], squares);
    residuals[j - n] = squares * powers[j] * powers[j];
    SHOAL_UNROLL
    for (int k = n - 1; k >= 0; --k) {
      if (k >= order) continue;
      const E x = y[k] * -reciprocal(real(a[k][k]));
      SHOAL_UNROLL
      for (int i = 0; i < k; ++i) y[i] = mul_add(a[k][i], x, y[i]);
      solutions.add(y[k] = x * (-powers[j] * reciprocal(powers[k])));
    }
  }
  const R info = lstsq_info<R>(finite, of_rank, is_finite(solutions.value()));
  SHOAL_UNROLL
  for (int j = n; j < width; ++j) spoil<E>(n, a[j], info), spoil(1, residuals + (j - n), info);
  return info;
}

}  // namespace shoal::impl
