// Tells the matrices whose small singular values need the method of graded.hpp.
#pragma once

#include "ops/common/crew.hpp"

namespace shoal::impl {

inline constexpr int kLargestGradedOrder = 24;

// Gathers the sums of the rows and columns. Those of zeros are left out, since every method serves them.
template <class R>
struct Grading {
  static constexpr Number<R> kModestRange = 0x1p-4;
  R most = 0, least_row = kInfinity<R>, least_column = kInfinity<R>;

  template <class E>
  SHOAL_INLINE static R size(const E& x) {
    if constexpr (kIsComplex<E>) {
      return abs(x.re) + abs(x.im);
    } else {
      return abs(x);
    }
  }
  SHOAL_INLINE void add_row(const R& sum) { least_row = select(sum > R(0), smaller(least_row, sum), least_row); }
  SHOAL_INLINE void add_column(const R& sum) {
    least_column = select(sum > R(0), smaller(least_column, sum), least_column), most = larger(most, sum);
  }

  // The small values of D C D lose the square of D's range to the usual methods. A matrix that looks Hermitian may be
  // definite, and then they are worth keeping from a modest range on. In any other, a small row and a small column are
  // too often chance.
  SHOAL_INLINE Mask<R> steep() const {
    const Mask<R> hermitian = abs(least_row - least_column) <= least_column * R(0x1p-14);
    return larger(least_row, least_column) < most * select(hermitian, R(kModestRange), R(0x1p-10));
  }
};

// For the columns a[j] of a lane, before they are scaled.
template <class Split, class R>
SHOAL_INLINE Mask<R> is_graded(auto m, auto n, const auto& a) {
  Grading<R> grading;
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    R sum = grading.size(a[j][0]);
    SHOAL_UNROLL
    for (int i = 1; i < m; ++i) sum += grading.size(a[j][i]);
    grading.add_column(Split::sum(sum));
  }
  if constexpr (kLanes<R> > 1) {
    if (!any(grading.least_column < grading.most * R(grading.kModestRange))) return {};
  }
  SHOAL_UNROLL
  for (int i = 0; i < m; ++i) {
    R sum = grading.size(a[0][i]);
    SHOAL_UNROLL
    for (int j = 1; j < n; ++j) sum += grading.size(a[j][i]);
    grading.add_row(sum);
  }
  grading.least_row = -Split::largest(-grading.least_row);
  return grading.steep();
}

// For a crew, and a matrix of entry(row, col) that is not wide.
template <class R>
SHOAL_INLINE bool is_graded_or_diagonal(const auto& crew, int rows, int cols, auto entry) {
  Grading<R> grading;
  bool dense = false;
  crew.for_each(0, rows, [&](int i) {
    R row = 0, column = 0;
    SHOAL_UNROLL_BY(4)
    for (int k = 0; k < cols; ++k) {
      const R size = grading.size(entry(i, k));
      row += size, dense |= (k != i) & (size != 0);
    }
    SHOAL_UNROLL_BY(4)
    for (int k = 0; k < (i < cols ? rows : 0); ++k) column += grading.size(entry(k, i));
    grading.add_row(row), grading.add_column(column);
  });
  grading = {crew.largest(grading.most), -crew.largest(-grading.least_row), -crew.largest(-grading.least_column)};
  return !crew.in_crew(dense) || grading.steep();
}

template <class R>
SHOAL_INLINE R mark_graded(const R& info, const Mask<R>& graded) {
  return select(graded & (info != R(SHOAL_INFO_NOT_FINITE)), R(kAgain), info);
}

}  // namespace shoal::impl
