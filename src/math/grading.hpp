// What keeps the small eigenvalues of a graded matrix D C D. Householder's reduction and QL do, if the reduction meets
// the large rows first and a coupling is judged against its two neighbours. So does Jacobi's method in any order, with
// the same test (Demmel and Veselic, "Jacobi's method is more accurate than QR", 1992).
#pragma once

#include "math/scaling.hpp"

namespace shoal::impl {

// The largest entry is scaled to about this, so that the squares of the small ones are normal numbers too.
template <class R>
inline constexpr Number<R> kLift = Number<R>(sizeof(Number<R>) == 4 ? 0x1p40 : 0x1p460);
// A column whose squares sum to less is negligible, and its reflector would overflow beside a lifted entry.
template <class R>
inline constexpr Number<R> kLeastSquares = kUnderflow<R> * kLift<R>;

template <class R>
SHOAL_INLINE Scaling<R> lifted_scaling(const R& extent) {
  return Scaling<R>(larger(extent * R(1 / kLift<R>), R(kSmallestNormal<R>)));
}

// For the methods that leave a diagonal matrix untouched. It is not scaled, which could round its small entries.
template <class R>
SHOAL_INLINE Scaling<R> lifted_scaling(const R& extent, const R& off_diagonal) {
  return lifted_scaling(select((off_diagonal == R(0)) & is_finite(extent), R(kLift<R>), extent));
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

// The sizes of the rows of a scaled matrix, by which they are sorted. A matrix is graded if it has a small row.
template <class R>
struct RowSizes {
  R largest;  // the largest part of any entry

  // A spread of the diagonal that costs at most five bits is not worth sorting.
  SHOAL_INLINE R level() const { return largest * largest * R(1. / 32); }
  SHOAL_INLINE Mask<R> small(const R& size) const { return size < level(); }

  // A row's size is the largest of these. In a definite matrix |a_ij|^2 <= |a_ii| largest, so it follows the diagonal.
  // In any other, the entries keep a row from passing for small, or for zero, because of its diagonal alone; doubling
  // them makes that rare in random matrices too.
  SHOAL_INLINE R of_diagonal(const R& x) const { return abs(x) * largest; }
  template <class E>
  SHOAL_INLINE R of_entry(const E& x) const {
    return smaller(abs_squared(x + x), level());
  }

  // Of row i, whose entries are entry(j).
  template <class Entry>
  SHOAL_INLINE R of(int n, int i, Entry entry) const {
    R size = of_diagonal(real(entry(i)));
    SHOAL_UNROLL_BY(1)
    for (int j = 0; j < n && small(size); ++j) size = larger(size, j == i ? R(0) : of_entry(entry(j)));
    return size;
  }
};

// The place of value i among n in ascending order. Equal ones keep their order.
template <class R>
SHOAL_INLINE int rank_among(const R* values, int n, int i) {
  const R own = values[i];
  int rank = 0;
  for (int j = 0; j < n; ++j) rank += int{j < i ? values[j] <= own : values[j] < own};
  return rank;
}

// Whether a coupling, given its square, is above `floor` and would change the diagonal entries x and y that it joins.
template <class R>
SHOAL_INLINE Mask<R> couples(const R& squared, const R& x, const R& y, const R& floor, Number<R> tol = kEps<R> / 2) {
  return squared > mul_add(abs(x * y), R(tol * tol), floor);
}

// The floor for QL. Unless the matrix is graded, what is small against its norm is negligible too.
template <class R>
SHOAL_INLINE R coupling_floor(const Mask<R>& graded, const R& norm) {
  return select(graded, R(kUnderflow<R>), abs_squared(norm * R(kEps<R> / 2)));
}

}  // namespace shoal::impl
