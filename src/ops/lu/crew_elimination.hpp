// Gaussian elimination by a crew, for the rare matrices that must be scaled and factored again.
#pragma once

#include "core/checkpoint.hpp"
#include "ops/common/crew.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/lu/pivot.hpp"

namespace shoal::impl {

// Step k on the square matrix `a`. Returns the row that it exchanged with row k, counted from 0.
template <class T>
SHOAL_INLINE int eliminate_column(const auto& crew, const Matrix<T>& a, int n, int k) {
  checkpoint(Index{n - k} * (n - k));
  Real<T> own = -1;
  int row = k;
  crew.for_each(k, n, [&](int i) {
    if (const Real<T> size = pivot_size(a(i, k)); size > own) own = size, row = i;
  });
  const int other = -crew.largest(own == crew.largest(own) ? -row : -n);
  crew.for_each(0, n, [&](int j) {
    const T displaced = a(k, j);
    a(k, j) = a(other, j), a(other, j) = displaced;
  });
  const PivotDivisor<T> divide(a(k, k));
  crew.for_each(k + 1, n, [&](int i) { a(i, k) = divide(a(i, k)); });
  // The threads go along memory.
  const Matrix<T> x = a.row_major() ? a : transposed(a);
  for (int i = k + 1; i < n; ++i) {
    const T factor = -x(i, k);
    for (int j = k + 1 + crew.rank(); j < n; j += crew.size()) x(i, j) = mul_add(factor, x(k, j), x(i, j));
  }
  crew.sync();
  return other;
}

}  // namespace shoal::impl
