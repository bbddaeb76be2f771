// The unit numbers t for which U diag(t) Vh has determinant 1 and is nearest to U diag(s) Vh.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// With t_k = exp(i angle_k), the angles maximize sum s_k cos(angle_k) and add up to `total`, in [0, pi]. So
// s_k sin(angle_k) is the same for every k. Returns the sine of the last angle: the sum is concave in that angle, so
// Newton's method climbs from 0 to the first root.
template <class R>
SHOAL_INLINE R last_sine(int n, const R* s, R total) {
  R angle = 0;
  for (int iteration = 0; iteration < 60; ++iteration) {
    const R sine = std::sin(angle), cosine = std::cos(angle);
    R missing = total - angle, slope = 1;
    for (int k = 0; k < n - 1; ++k) {
      const R share = s[k] > 0 ? s[n - 1] / s[k] : 0, other = share * sine;
      missing -= std::asin(other), slope += share * cosine / sqrt(larger(1 - other * other, kEps<R>));
    }
    if (!(missing > 2 * kEps<R> * total && slope > 0)) break;
    angle = smaller(angle + missing / slope, total);
  }
  return std::sin(angle);
}

// `determinant` is that of U Vh. A real matrix can only change a sign, and the smallest singular value takes it.
template <class T, class R = Real<T>>
SHOAL_INLINE void find_turns(int n, const R* s, T determinant, T* turns) {
  T rest = conj(determinant);
  R sine = 0;
  if constexpr (kIsComplex<T>) sine = times_sign(last_sine(n, s, std::atan2(abs(rest.im), rest.re)), rest.im);
  for (int k = 0; k < n - 1; ++k) {
    turns[k] = T(1);
    if constexpr (kIsComplex<T>) {
      const R own = s[k] > 0 ? s[n - 1] / s[k] * sine : 0;
      turns[k] = {sqrt((1 - own) * (1 + own)), own}, rest = rest * conj(turns[k]);
    }
  }
  turns[n - 1] = rest / sqrt(abs_squared(rest));
}

}  // namespace shoal::impl
