// Divided differences (f(x) - f(y)) / (x - y), and f'(x) where x = y, in forms that do not cancel.
#pragma once

#include <cmath>

#include "ops/hermitian_functions/methods.hpp"

namespace shoal::impl {

template <class R>
SHOAL_INLINE R divided_difference(const ScalarFunction& f, R x, R y) {
  const R gap = abs(x - y), nearer = abs(x) < abs(y) ? x : y, p = R(f.power);
  const bool close = gap < abs(nearer);  // so the signs agree, and the farther one is nearer * (1 + u)
  const R u = close ? gap / abs(nearer) : R(0);
  switch (f.kind) {
    case SHOAL_FUNCTION_SQRT: return 1 / (sqrt(x) + sqrt(y));
    case SHOAL_FUNCTION_INVERSE_SQRT: return -1 / (sqrt(x) * sqrt(y) * (sqrt(x) + sqrt(y)));
    case SHOAL_FUNCTION_EXP: return std::exp(larger(x, y)) * (gap == 0 ? R(1) : -std::expm1(-gap) / gap);
    case SHOAL_FUNCTION_LOG:
      if (gap == 0) return 1 / x;
      return (is_finite(gap / nearer) ? std::log1p(gap / nearer) : abs(std::log(x) - std::log(y))) / gap;
    default:
      if (gap == 0) return p == 0 ? R(0) : p * std::pow(x, p - 1);
      if (close) return std::pow(nearer, p - 1) * (std::expm1(p * std::log1p(u)) / u);
      return (std::pow(x, p) - std::pow(y, p)) / (x - y);
  }
}

// The floor of a matrix whose largest eigenvalue is `top`, which is at least 0 unless f takes negative numbers.
template <class R>
struct Floor {
  R level;

  SHOAL_INLINE Floor(const ScalarFunction& f, R top)
      : level(larger(f.level(R(f.floor), top), f.allows_negative ? -kInfinity<R> : R(0))) {}
  SHOAL_INLINE bool raises(R value) const { return level == 0 ? value <= 0 : value < level; }
};

// Of f(max(w, floor)): that of f at the raised values, times that of the maximum.
template <class R>
SHOAL_INLINE R floored_difference(const ScalarFunction& f, Floor<R> floor, R w, R z) {
  if (floor.raises(w) && floor.raises(z)) return 0;
  const R x = larger(w, floor.level), y = larger(z, floor.level);
  return divided_difference(f, x, y) * (floor.raises(w) || floor.raises(z) ? (x - y) / (w - z) : R(1));
}

// Sets to zero the eigenvalues that rounding alone has lifted above it, where a root's slope is infinite. Rounding
// moves one by a few eps times |A|, and times (sum_i |v_i| sqrt(a_ii))^2, which spares the small ones of a graded
// matrix.
template <class T, class R = Real<T>>
struct FindNullSpace {
  Eigenproblem eigen;
  Functions functions;
  SHOAL_INLINE auto operator()(Index m) const {
    const int n = eigen.a.rows;
    R* w = eigen.w.pointer<R>(m);
    const ScalarFunction f = functions.at<R>(m);
    const bool root_of_zero = f.allows_zero && !f.allows_negative && Floor(f, w[n - 1]).level == 0;
    return [n, w, root_of_zero, a = eigen.a.matrix<T>(m), v = eigen.v.matrix<T>(m)](int k, int /*col*/) {
      constexpr R kReach = 8 * kEps<R>;
      if (!root_of_zero || k == n - 1 || w[k] > kReach * w[n - 1]) return;
      R root = 0;
      for (int i = 0; i < n; ++i) root += sqrt(abs_squared(v(i, k)) * abs(real(a.get(i, i))));
      if (w[k] <= kReach * root * root) w[k] = 0;
    };
  }
};

}  // namespace shoal::impl
