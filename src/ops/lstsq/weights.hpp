// Weighted least squares is the plain problem with row i of A and B multiplied by sqrt(w_i).
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// NaN for a weight that is negative or not finite, which then spoils its row.
template <class R>
SHOAL_INLINE R root_of_weight(const R& weight) {
  return select((weight >= R(0)) & is_finite(weight), sqrt(abs(weight)), R(kNaN<R>));
}

// A root of zero drops even NaN.
template <class E, class R>
SHOAL_INLINE E weighed(const E& x, const R& root) {
  return select(root == R(0), E(R(0)), x * root);
}

// A light row that serves as a pivot above a heavy one takes on the heavy one's rounding errors, which are larger by
// the ratio of their roots. Beyond this ratio, heavy rows are moved up.
inline constexpr int kMostRootRatio = 64;

// `least` is that of the roots which are not zero.
template <class R>
SHOAL_INLINE void widen_range(R& least, R& largest, const R& root) {
  least = select(root > R(0), smaller(root, least), least), largest = larger(root, largest);
}
template <class R>
SHOAL_INLINE Mask<R> are_far_apart(const R& least, const R& largest) {
  return least * R(kMostRootRatio) < largest;
}

// A power of two for all roots, which leaves the solution as it is. It is 1 unless the weighed entries have left the
// range. `least` and `largest` are those among the extents of A and of each column of B.
template <class R>
SHOAL_INLINE R shift_of_roots(const R& least, const R& largest) {
  constexpr auto kUp = Number<R>(sizeof(Number<R>) == 4 ? 0x1p63 : 0x1p511);
  const Mask<R> tiny = (least < R(kUnderflow<R>)) & (largest < R(kUp));
  return select(is_finite(largest), select(tiny, R(kUp), R(1)), R(1 / (8 * kUp)));
}

}  // namespace shoal::impl
