// The plane rotation of one-sided Jacobi in a lane.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// These two only set an angle, whose error leaves that share of the cosine to the next sweep. So on a GPU they save a
// step of refinement.
template <class R>
SHOAL_INLINE R rough_sqrt(const R& x) {
#ifdef __CUDA_ARCH__
  R y;
  if constexpr (std::is_same_v<R, float>) {
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    return x * y * ::fma(x * y, -0.5 * y, 1.5);
  }
#else
  return sqrt(x);
#endif
}
template <class R>
SHOAL_INLINE R rough_reciprocal(const R& x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<R, double>) {
    double y;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    return y * ::fma(-x, y, 2.0);
  }
#endif
  return reciprocal(x);
}

// A rotation without its factor cos, which halves the work (Gentleman, "Least squares computations by Givens
// transformations without square roots", 1973). So each column of B and V is too long, by the root of its `stretch`.
template <class E, class R = Real<E>>
struct FastRotation {
  E back, forth;
  R tangent_squared;

  // The smaller one that makes x and y orthogonal, or the identity where `turn` is false.
  SHOAL_INLINE FastRotation(const R& xx, const R& yy, const E& yx, R& x_stretch, R& y_stretch, const Mask<R>& turn) {
    const R half = (x_stretch * yy - y_stretch * xx) * R(0.5);
    const R root = rough_sqrt(mul_add(half, half, x_stretch * y_stretch * abs_squared(yx)));
    const E ratio = yx * select(turn, rough_reciprocal(half + times_sign(root, half)), R(0));
    back = ratio * x_stretch, forth = ratio * y_stretch, tangent_squared = dot_add(back, forth, R(0));
    x_stretch = mul_add(x_stretch, tangent_squared, x_stretch),
    y_stretch = mul_add(y_stretch, tangent_squared, y_stretch);
  }
  SHOAL_INLINE void apply(E& x, E& y) const {
    const E old = x;
    x = mul_add(-back, y, x), y = mul_add(conj(forth), old, y);
  }
};

}  // namespace shoal::impl
