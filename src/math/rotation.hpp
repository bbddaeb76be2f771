// Plane rotations.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

template <class E>
struct Rotation {
  Real<E> c;
  E s;

  // (x, y) <- (c x - s y, conj(s) x + c y)
  SHOAL_INLINE void apply(E& x, E& y) const {
    const E old = x;
    x = mul_add(-s, y, old * c), y = mul_add(conj(s), old, y * c);
  }
};

template <class E>
struct JacobiRotation : Rotation<E> {
  Real<E> shift;  // the eigenvalues are top - shift and bottom + shift
};

// The smaller rotation of columns that makes [top, conj(below); below, bottom] diagonal, or the identity where `turn`
// is false. Where it is true, |below|^2 must be a normal number.
template <class E, class R = Real<E>>
SHOAL_INLINE JacobiRotation<E> jacobi_rotation(const R& top, const R& bottom, const E& below, const Mask<R>& turn) {
  const R half = (bottom - top) * R(0.5), squared = abs_squared(below);
  const R u = abs(half) + fast_sqrt(mul_add(half, half, squared)), y = inverse_root(mul_add(u, u, squared));
  return {{select(turn, u * y, R(1)), below * select(turn, times_sign(y, half), R(0))},
          select(turn, times_sign(squared * reciprocal(u), half), R(0))};
}

}  // namespace shoal::impl
