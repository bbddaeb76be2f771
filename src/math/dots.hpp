// The inner loop of substitution and of Cholesky's method in CPU lanes.
#pragma once

#include "core/batch.hpp"

namespace shoal::impl {

// The rows that share each load of the other operand. Their sums hide one another's latency.
inline constexpr int kRowsTogether = 4;

// y[r][j] = finish(y[r][j] - sum of y[r][k] row[k] over k in [begin, end)) for kCount rows r of y.
template <int kCount, bool kConjugateRow, class E>
SHOAL_INLINE void subtract_dots(Rows<E> y, int j, const E* row, int begin, int end, auto finish) {
  E sums[kCount];
#pragma GCC unroll 4
  for (int r = 0; r < kCount; ++r) sums[r] = y[r][j];
  for (int k = begin; k < end; ++k) {
    const E factor = -(kConjugateRow ? conj(row[k]) : row[k]);
#pragma GCC unroll 4
    for (int r = 0; r < kCount; ++r) sums[r] = mul_add(y[r][k], factor, sums[r]);
  }
#pragma GCC unroll 4
  for (int r = 0; r < kCount; ++r) y[r][j] = finish(sums[r]);
}

}  // namespace shoal::impl
