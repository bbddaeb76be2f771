// The choice of a pivot, and division by it (Bunch and Kaufman 1977, with LAPACK's measure of size).
#pragma once

#include "math/divisor.hpp"

namespace shoal::impl {

// (1 + sqrt(17)) / 8, at which a 2 x 2 step has the bound on growth of two 1 x 1 steps.
template <class R>
inline constexpr Number<R> kPivotShare = Number<R>(0.6403882032022076);

template <class E>
SHOAL_INLINE Real<E> pivot_size(const E& x) {
  if constexpr (kIsComplex<E>) {
    return abs(x.re) + abs(x.im);
  } else {
    return abs(x);
  }
}

// `column` is the size of the largest entry below a_kk, which is in row r, and `row` that of the largest in row r off
// the diagonal. Each test is false for NaN, so that an overflow cannot lead to a step that does not exist.
template <class R>
SHOAL_INLINE Mask<R> is_small(const R& a_kk, const R& column) {
  return a_kk < R(kPivotShare<R>) * column;
}
// For a small a_kk: whether row r must be brought forward.
template <class R>
SHOAL_INLINE Mask<R> must_swap(const R& a_kk, const R& column, const R& row) {
  return (a_kk == R(0)) | (a_kk < R(kPivotShare<R>) * column * (column / row));
}

// Solves d1 y1 + b1 y2 = r1 and b2 y1 + d2 y2 = r2, dividing first by the b, which are a 2 x 2 pivot's large entries.
template <class E>
class PairPivot {
 public:
  SHOAL_INLINE PairPivot(const E& d1, const E& d2, const Divisor<E>& b1, const Divisor<E>& b2)
      : b1_(b1), b2_(b2), p1_(d1 / b1), p2_(d2 / b2), determinant_(Divisor<E>::of(p1_ * p2_ - E(Real<E>(1)))) {}

  SHOAL_INLINE void solve(E& r1, E& r2) const {
    const E s1 = r1 / b1_, s2 = r2 / b2_;
    r1 = mul_add(p2_, s1, -s2) / determinant_, r2 = mul_add(p1_, s2, -s1) / determinant_;
  }
  SHOAL_INLINE Mask<E> invertible() const { return is_finite(determinant_.inverse); }

 private:
  Divisor<E> b1_, b2_;
  E p1_, p2_;
  Divisor<E> determinant_;
};

}  // namespace shoal::impl
