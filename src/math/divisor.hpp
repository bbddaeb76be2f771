// Division by a number that is used many times, as a product with its inverse.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// 1 / d = inverse * boost. The power of two `boost` keeps `inverse` normal when d is subnormal or near overflow.
template <class E>
struct Divisor {
  E inverse;
  Real<E> boost;

  SHOAL_INLINE static Divisor of(const E& d) {
    using R = Real<E>;
    const R size = largest_part(d), step = kEps<R> * kEps<R>, inverse_step = 1 / (kEps<R> * kEps<R>);
    const Mask<R> tiny = size <= R(kUnderflow<R>), huge = size >= R(1 / kUnderflow<R>);
    const R boost = select(tiny, inverse_step, select(huge, step, R(1)));
    if constexpr (kIsComplex<E>) {
      const R scale = reciprocal(power_of_two_below(size * boost));
      const E z = d * boost * scale;
      return {conj(z) * (scale / abs_squared(z)), boost};
    } else {
      return {R(1) / (d * boost), boost};
    }
  }

  SHOAL_INLINE friend E operator/(const E& x, const Divisor& d) { return x * d.inverse * d.boost; }
};

}  // namespace shoal::impl
