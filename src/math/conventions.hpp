// The phase of an eigenvector and the info of an iteration, which are the same in every method.
#pragma once

#include "core/scalar.hpp"
#include "shoal/core.h"

namespace shoal::impl {

// The component that is made real and positive is the first whose squared modulus reaches this part of the largest.
template <class R>
inline constexpr Number<R> kLeadingShare = 0.99 * 0.99;

// |x|^2 >= threshold, written so that a compiler does not keep every |x|^2 from finding the largest in registers.
template <class E>
SHOAL_INLINE Mask<E> reaches(const E& x, const Real<E>& threshold) {
#ifdef __CUDA_ARCH__
  return ::fma(real(x), real(x), kIsComplex<E> ? ::fma(imag(x), imag(x), -threshold) : -threshold) >= 0;
#else
  return abs_squared(x) >= threshold;
#endif
}

// The unit number that makes `leading` real and positive.
template <class E>
SHOAL_INLINE E phase_of(const E& leading) {
  if constexpr (kIsComplex<E>) {
    return conj(leading) * inverse_root(abs_squared(leading));
  } else {
    return times_sign(E(1), leading);
  }
}

// Fixes the phase of x, and adds `poison`: NaN for a failed matrix, else the 0 that turns -0 into 0.
template <class E, class R = Real<E>>
SHOAL_INLINE void finish_vector(auto n, E* x, const R& poison) {
  R largest = 0, at = 0;
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) largest = larger(largest, abs_squared(x[j]));
  const R threshold = largest * R(kLeadingShare<R>);
  E leading = R(1);
  SHOAL_UNROLL
  for (int j = n - 1; j >= 0; --j) {
    const Mask<R> large = reaches(x[j], threshold);
    leading = select(large, x[j], leading);
    if constexpr (kIsComplex<E>) at = select(large, R(Number<R>(j)), at);
  }
  const E phase = phase_of(leading);
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    x[j] = mul_add(x[j], phase, filled<E>(poison));
    if constexpr (kIsComplex<E>) x[j].im = select(at == R(Number<R>(j)), poison, x[j].im);
  }
}

template <class R>
SHOAL_INLINE R eigh_info(const Mask<R>& finite, const Mask<R>& converged, const Mask<R>& in_range) {
  const R iterated = select(converged, R(0), R(SHOAL_INFO_NO_CONVERGENCE));
  return select(finite, select(in_range, iterated, R(SHOAL_INFO_OVERFLOW)), R(SHOAL_INFO_NOT_FINITE));
}

}  // namespace shoal::impl
