// What the lane kernels share of Cholesky's method, which they run row by row.
#pragma once

#include "core/batch.hpp"
#include "math/scaling.hpp"

namespace shoal::impl {

// Gathers info while the rows pass.
template <class R>
class CholeskyStatus {
 public:
  // Before row i is changed.
  template <class E>
  SHOAL_INLINE void read(const E* row, int i) {
    Extent<R> own;
    own.add(real(row[i]));
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) own.add(row[j]);
    extent_.add(own.probe);
  }

  // l_ii = sqrt(a_ii - sum of |l_ij|^2), once the rest of row i is known. Returns 1 / l_ii, which cannot overflow.
  template <class E>
  SHOAL_INLINE R finish(E* row, int i) {
    R pivot = real(row[i]);
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) pivot = dot_add(-row[j], row[j], pivot);
    minor_ = select((minor_ == R(0)) & !(pivot > R(0)), R(Number<R>(i + 1)), minor_);
#ifdef __AVX512F__
    if constexpr (kLanes<R> > 1) {
      // This spares the divider. A step of Newton's method makes the roots of squares exact.
      R inverse = inverse_root(pivot), root = pivot * inverse;
      row[i] = E(mul_add(mul_add(-root, root, pivot), inverse * R(0.5), root));
      return inverse;
    }
#endif
    const R root = sqrt(pivot);
    row[i] = E(root);
    return reciprocal(root);
  }

  SHOAL_INLINE R info() const { return select(extent_.probe == R(0), minor_, R(SHOAL_INFO_NOT_FINITE)); }

 private:
  Extent<R> extent_;
  R minor_ = 0;
};

}  // namespace shoal::impl
