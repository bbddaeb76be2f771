// Choosing a pivot, and dividing by it.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// |re| + |im|, by which LAPACK compares candidates.
template <class E>
SHOAL_INLINE Real<E> pivot_size(const E& x) {
  if constexpr (kIsComplex<E>) {
    return abs(x.re) + abs(x.im);
  } else {
    return abs(x);
  }
}

// LAPACK and cuSOLVER may multiply by the reciprocal of a pivot, which goes wrong at both ends of the range.
template <class T>
SHOAL_INLINE bool troubles_providers(const T& pivot) {
  using R = Real<T>;
  const R size = pivot_size(pivot);
  return size != 0 && !(size >= R(kUnderflow<R>) && size <= R(1 / kUnderflow<R>));
}

// A system with an entry of kHuge or more is multiplied by kShrink, which leaves room for the growth of its entries.
template <class E>
inline constexpr Number<E> kShrink = 0x1p-16;
template <class E>
inline constexpr Number<E> kHuge = 4 * kShrink<E> / kSmallestNormal<E>;

// False for NaN.
template <class E>
SHOAL_INLINE Mask<E> is_below(const E& x, Number<E> limit) {
  if constexpr (kIsComplex<E>) {
    return is_below(x.re, limit) & is_below(x.im, limit);
  } else {
    return abs(x) < E(limit);
  }
}

// Divides by any finite pivot: also by a subnormal one, whose reciprocal overflows. Zero acts as 1, which leaves the
// zeros below it as they are. Real quotients that are representable come out exactly, so equal rows cancel.
template <class E>
class PivotDivisor {
  using R = Real<E>;
#ifdef __CUDA_ARCH__
  static constexpr bool kDivides = false;
#else
  static constexpr bool kDivides = !kIsComplex<E>;
#endif

 public:
  PivotDivisor() = default;
  SHOAL_INLINE explicit PivotDivisor(const E& pivot) {
    const R size = largest_part(pivot), step = R(kEps<R> * kEps<R>), inverse_step = R(1 / (kEps<R> * kEps<R>));
    scale_ = select(size < R(kUnderflow<R>), inverse_step, select(R(1 / kUnderflow<R>) < size, step, R(1)));
    pivot_ = select(size == R(0), E(R(1)), pivot);
    if constexpr (!kDivides) pivot_ = pivot_ * scale_;
    if constexpr (kIsComplex<E>) {
      const R normalizer = reciprocal(power_of_two_below(largest_part(pivot_)));
      const E unit = pivot_ * normalizer;
      inverse_ = conj(unit) * (reciprocal(abs_squared(unit)) * normalizer);
    } else {
      inverse_ = reciprocal(pivot_);
    }
  }

  SHOAL_INLINE E operator()(const E& x) const {
    if constexpr (kDivides) {
      return x / pivot_;
    } else if constexpr (kIsComplex<E>) {
      return x * scale_ * inverse_;
    } else {
      const R scaled = x * scale_, estimate = scaled * inverse_;
      return std::fma(std::fma(-estimate, pivot_, scaled), inverse_, estimate);
    }
  }

 private:
  R scale_;
  E pivot_, inverse_;
};

}  // namespace shoal::impl
