#include "support/exponential.hpp"

#include <cmath>

namespace shoal::test {

Mat exponential_times(const Mat& a, const Mat& x) {
  using Wide = std::complex<long double>;
  const int n = a.rows(), steps = 1 + int(norm(a) / 4);
  Mat result(n, x.cols());
  for (int col = 0; col < x.cols(); ++col) {
    std::vector<Wide> sum(n), term, next(n);
    for (int i = 0; i < n; ++i) sum[i] = x(i, col);
    for (int step = 0; step < steps; ++step) {
      term = sum;
      for (int k = 1; k < 36; ++k, term.swap(next)) {
        for (int i = 0; i < n; ++i) {
          long double re = 0, im = 0;
          const Scalar* row = &a(i, 0);
          for (int j = 0; j < n; ++j) {
            re += row[j].real() * term[j].real() - row[j].imag() * term[j].imag();
            im += row[j].real() * term[j].imag() + row[j].imag() * term[j].real();
          }
          sum[i] += next[i] = Wide(re, im) / static_cast<long double>(k * steps);
        }
      }
    }
    for (int i = 0; i < n; ++i) result(i, col) = Scalar(sum[i]);
  }
  return result;
}

double exponential_ratio(const Mat& a, const Mat& found, shoal_dtype dtype) {
  const Mat x(a.rows(), 1, [](int i, int) { return std::cos(1.0 + i * i); });
  return ratio(found * x - exponential_times(a, x), norm(found) * norm(x) * std::max(norm(a), 1.0), 1, dtype);
}

}  // namespace shoal::test