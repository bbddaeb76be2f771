#include "support/graded.hpp"

#include <algorithm>
#include <random>

#include "support/families.hpp"

namespace shoal::test {
namespace {

// The number of negative pivots of a - x I, with the largest diagonal entry as each pivot.
int eigenvalues_below(const Mat& a, double x) {
  using Wide = std::complex<long double>;
  const int n = a.rows();
  std::vector<std::vector<Wide>> rest(n, std::vector<Wide>(n));
  std::vector<int> left(n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) rest[i][j] = Wide(a(i, j)) - Wide(i == j ? x : 0);
    left[i] = i;
  }
  int below = 0;
  while (!left.empty()) {
    const int k = std::ranges::max(left, {}, [&](int i) { return std::abs(rest[i][i].real()); });
    std::erase(left, k);
    below += int{rest[k][k].real() < 0};
    for (const int i : left) {
      const Wide factor = rest[i][k] / rest[k][k].real();
      for (const int j : left) rest[i][j] -= factor * rest[k][j];
    }
  }
  return below;
}

}  // namespace

Mat correlations(int n, Correlation kind, shoal_dtype dtype, int seed) {
  const Mat dense = random_definite(n, dtype, seed), signs = random_matrix(n, 1, dtype, seed);
  return {n, n, [&](int i, int j) -> Scalar {
            const Scalar phase = i == j ? 1 : signs(i) * std::conj(signs(j)) / std::abs(signs(i) * signs(j));
            const int distance = std::abs(i - j);
            switch (kind) {
              case Correlation::dense: return dense(i, j);
              case Correlation::decaying: return phase * std::pow(0.6, distance);
              case Correlation::banded: return phase * (distance > 1 ? 0 : (distance == 0 ? 1 : 0.4));
              default: return distance % 2 == 0 ? dense(i, j) : 0;
            }
          }};
}

std::vector<double> grades(int n, double span, Order order, int seed) {
  std::vector<double> d(n);
  for (int k = 0; k < n; ++k) d[k] = std::pow(span, -double(k) / std::max(n - 1, 1));
  if (order == Order::ascending) std::ranges::reverse(d);
  if (order == Order::shuffled) std::ranges::shuffle(d, std::mt19937(seed));
  return d;
}

Mat graded(const Mat& c, const std::vector<double>& d, shoal_dtype dtype) {
  return rounded(Mat(c.rows(), c.rows(), [&](int i, int j) { return c(i, j) * (d[i] * d[j]); }), dtype);
}

bool has_relative_accuracy(const Mat& a, const Mat& w, double tolerance, int first) {
  for (int k = 0; k < w.rows(); k += 1 + w.rows() * w.rows() / 400) {
    const double x = w(k).real(), margin = tolerance * std::abs(x);
    if (!(eigenvalues_below(a, x - margin) <= first + k && eigenvalues_below(a, x + margin) > first + k)) return false;
  }
  return true;
}

}  // namespace shoal::test
