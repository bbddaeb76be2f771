// The checks of a QR factorization with column pivoting.
#pragma once

#include <algorithm>
#include <cmath>

#include "support/matrix.hpp"

namespace shoal::test {

// The worst of: A P = Q R, Q's orthogonality, and how far a later remainder exceeds a pivot, over the rounding of a
// sum. It is infinite unless `order` is a permutation.
inline double pivoted_qr_ratio(const Mat& a, const Mat& q, const Mat& r, const Mat& order, shoal_dtype dtype) {
  std::vector<int> seen(a.cols());
  for (int j = 0; j < a.cols(); ++j)
    if (const auto column = std::size_t(order(j).real()); column >= seen.size() || seen[column]++ != 0) return INFINITY;
  const Mat permuted(a.rows(), a.cols(), [&](int i, int j) { return a(i, int(order(j).real())); });
  const int size = std::max(a.rows(), a.cols());
  double worst = std::max(ratio(permuted - q * r, norm(a), size, dtype), orthogonality(q, dtype));
  for (int j = 1; j < a.cols(); ++j) {
    double remainder = 0;
    for (int k = std::min(j, r.rows() - 1); k >= 0; --k) {
      remainder = std::hypot(remainder, std::abs(r(k, j)));
      const double slack = epsilon(dtype) * (size * remainder + epsilon(dtype) * std::abs(r(0, 0)));
      if (remainder > std::abs(r(k, k))) worst = std::max(worst, (remainder - std::abs(r(k, k))) / slack);
    }
  }
  return worst;
}

}  // namespace shoal::test
