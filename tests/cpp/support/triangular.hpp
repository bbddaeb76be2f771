// Inputs and checks that the tests and benchmarks of triangular, Cholesky and LDL solves share.
#pragma once

#include "support/matrix.hpp"

namespace shoal::test {

// |B - A X| / (|A| |X| n eps)
inline double solve_ratio(const Mat& a, const Mat& x, const Mat& b, shoal_dtype dtype) {
  return ratio(b - a * x, norm(a) * norm(x), a.rows(), dtype);
}

// |A - L L^H| / (|A| n eps)
inline double cholesky_ratio(const Mat& a, const Mat& l, shoal_dtype dtype) {
  return ratio(a - l * adjoint(l), norm(a), a.rows(), dtype);
}

inline Mat with_diagonal(Mat a, Scalar value) {
  for (int i = 0; i < a.rows(); ++i) a(i, i) = value;
  return a;
}

inline double smallest_normal(shoal_dtype dtype) { return real_dtype(dtype) == SHOAL_FLOAT32 ? 0x1p-126 : 0x1p-1022; }

}  // namespace shoal::test
