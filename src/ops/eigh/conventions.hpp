// What every lane solver does before and after its method: scaling, order, phase and info.
#pragma once

#include "math/scaling.hpp"
#include "math/sort.hpp"
#include "ops/eigh/eigh.hpp"
#include "ops/eigh/grading.hpp"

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

template <class R>
struct Scaled {
  Scaling<R> scaling;
  R largest;  // part of any entry, after it
};

// Scales the lower triangle and moves its diagonal to d.
template <class R>
SHOAL_INLINE Scaled<R> scale_hermitian(auto n, auto& a, R* d) {
  Extent<R> extent;
  SHOAL_UNROLL
  for (int i = 1; i < n; ++i) {
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) extent.add(a[i][j]);
  }
  const R off_diagonal = extent.largest;
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) extent.add(real(a[i][i]));
  const Scaling<R> scaling = lifted_scaling(extent.value(), off_diagonal);
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    d[i] = scaling.apply(real(a[i][i]));
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) a[i][j] = scaling.apply(a[i][j]);
  }
  return {scaling, scaling.apply(extent.largest)};
}

template <class R>
SHOAL_INLINE void sort_ascending(auto n, R* d, auto& z, bool vectors) {
  sorting_network(n, [&](int i, int j) __attribute__((always_inline)) {
    const Mask<R> swap = d[j] < d[i];
    swap_where(swap, d[i], d[j]);
    if (!vectors) return;
    SHOAL_UNROLL
    for (int k = 0; k < n; ++k) swap_where(swap, z[i][k], z[j][k]);
  });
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

// NaN where a matrix with this info returns no numbers, else 0.
template <class R>
SHOAL_INLINE R poison_for(const R& info, const Eigenproblem& p) {
  const R kept = Number<R>(p.keeps(SHOAL_INFO_NO_CONVERGENCE) ? SHOAL_INFO_NO_CONVERGENCE : 0);
  return select((info == R(0)) | (info == kept), R(0), R(kNaN<R>));
}

// Turns the scaled eigenvalues d and vectors z into the results, and returns info. Entries of d from p.a.rows on are
// padding, whose vectors are zero in the rows that count. Without `fix_phase`, the vectors are only sorted.
template <class R>
SHOAL_INLINE R finish_eigenpairs(auto n, R* d, auto& z, bool vectors, bool fix_phase, const Scaling<R>& scaling,
                                 const Mask<R>& converged, const Eigenproblem& p) {
  Mask<R> in_range = scaling.finite();
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    in_range = in_range & is_finite(scaling.undo(d[i]));
    if (i >= p.a.rows) d[i] = kInfinity<R>;
  }
  if (p.sort) sort_ascending(n, d, z, vectors);
  const R info = eigh_info<R>(scaling.finite(), converged, in_range);
  const R poison = poison_for(info, p);
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    d[i] = scaling.undo(d[i]) + poison;
    if (vectors && fix_phase) finish_vector(n, &z[i][0], poison);
  }
  return info;
}

}  // namespace shoal::impl
