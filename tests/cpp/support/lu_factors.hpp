// Checks of LU factors and of solutions, which the tests and the benchmark share.
#pragma once

#include <cmath>

#include "support/matrix.hpp"

namespace shoal::test {

// |P^T A - L U| / (|A| n eps); infinite if a pivot is out of range.
inline double lu_residual(Mat a, const Mat& lu, const Mat& pivots, shoal_dtype dtype) {
  const int rows = a.rows(), cols = a.cols(), steps = std::min(rows, cols);
  for (int k = 0; k < steps; ++k) {
    const int other = int(pivots(k).real()) - 1;
    if (other < k || other >= rows) return INFINITY;
    for (int j = 0; j < cols; ++j) std::swap(a(k, j), a(other, j));
  }
  Mat l = lower(block(lu, 0, 0, rows, steps));
  for (int k = 0; k < steps; ++k) l(k, k) = 1;
  return ratio(a - l * upper(block(lu, 0, 0, steps, cols)), norm(a), std::max(rows, cols), dtype);
}

// |B - A X| / (|A| |X| n eps)
inline double solution_residual(const Mat& a, const Mat& b, const Mat& x, shoal_dtype dtype) {
  return ratio(b - a * x, norm(a) * norm(x), a.rows(), dtype);
}

}  // namespace shoal::test
