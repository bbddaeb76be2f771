// A reference for small singular values.
#pragma once

#include <algorithm>
#include <utility>

#include "support/matrix.hpp"

namespace shoal::test {

// The eigenvalues of a positive definite matrix, descending. Two-sided Jacobi finds each to high relative accuracy,
// however the matrix is graded (Demmel and Veselic, 1992).
inline Mat definite_eigenvalues(const Mat& matrix) {
  using Wide = std::complex<long double>;
  const int n = matrix.rows();
  std::vector<std::vector<Wide>> a(n, std::vector<Wide>(n));
  for (int k = 0; k < n * n; ++k) a[k / n][k % n] = matrix(k / n, k % n);
  for (bool turned = true; std::exchange(turned, false);) {
    for (int k = 0; k < n * n; ++k) {
      const int p = k / n, q = k % n;
      const long double size = std::abs(a[p][q]), top = a[p][p].real(), bottom = a[q][q].real();
      if (p >= q || size <= 1e-18L * std::sqrt(top) * std::sqrt(bottom)) continue;
      const long double half = (bottom - top) / 2, t = size / (half + std::copysign(std::hypot(half, size), half));
      const long double c = 1 / std::hypot(1.0L, t);
      const Wide s = a[p][q] / size * (t * c);
      for (int i = 0; i < n; ++i) {
        const Wide x = a[i][p], y = a[i][q];
        a[i][p] = c * x - std::conj(s) * y, a[i][q] = s * x + c * y;
      }
      for (int i = 0; i < n; ++i) a[p][i] = std::conj(a[i][p]), a[q][i] = std::conj(a[i][q]);
      a[p][p] = top - t * size, a[q][q] = bottom + t * size, a[p][q] = a[q][p] = 0, turned = true;
    }
  }
  std::vector<double> values(n);
  for (int k = 0; k < n; ++k) values[k] = double(a[k][k].real());
  std::ranges::sort(values, std::greater{});
  return {n, 1, [&](int k, int) { return values[k]; }};
}

}  // namespace shoal::test
