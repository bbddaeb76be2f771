// Scaling by a power of two, which is exact, so that no square overflows or loses digits.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// Gathers the largest real or imaginary part of a matrix.
template <class R>
struct Extent {
  R largest = 0;
  R probe = 0;  // x * 0 is NaN unless x is finite

  template <class E>
  SHOAL_INLINE void add(const E& x) {
    largest = larger(largest, largest_part(x));
    probe = mul_add(real(x), R(0), probe);
    if constexpr (kIsComplex<E>) probe = mul_add(imag(x), R(0), probe);
  }
  // Infinite if any part was NaN or Inf, so that extents can be combined with larger().
  SHOAL_INLINE R value() const { return select(probe == R(0), largest, R(kInfinity<R>)); }
};

// Brings the largest part into [1, 2). A matrix that is not finite becomes zero.
template <class R>
class Scaling {
 public:
  Scaling() = default;
  // The factor comes in two steps, since it may lie outside the range of normal numbers.
  SHOAL_INLINE explicit Scaling(const R& extent) : finite_(is_finite(extent)) {
    const R step = kEps<R> * kEps<R>, inverse_step = 1 / (kEps<R> * kEps<R>);
    const Mask<R> tiny = extent<R(kUnderflow<R>), huge = extent> R(1 / kUnderflow<R>);
    boost_ = select(tiny, inverse_step, select(huge, step, R(1)));
    unboost_ = select(tiny, step, select(huge, inverse_step, R(1)));
    power_ = select(finite_, power_of_two_below(extent * boost_), R(0));
    inverse_ = select(power_ > R(0), reciprocal(power_), R(0));
  }

  SHOAL_INLINE Mask<R> finite() const { return finite_; }
  template <class E>
  SHOAL_INLINE E apply(const E& x) const {
    return select(finite_, x * boost_ * inverse_, E(R(0)));
  }
  // Overflows only if the true result does.
  template <class E>
  SHOAL_INLINE E undo(const E& x) const {
    return x * power_ * unboost_;
  }
  // undo(x) is undo_within_range(x) times excess(), which is 1 unless the matrix is near an end of the range.
  SHOAL_INLINE R undo_within_range(const R& x) const { return x * power_; }
  SHOAL_INLINE R excess() const { return unboost_; }

 private:
  R boost_, unboost_, power_, inverse_;
  Mask<R> finite_;
};

}  // namespace shoal::impl
