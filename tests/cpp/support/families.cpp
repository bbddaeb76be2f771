#include "support/families.hpp"

#include <random>

namespace shoal::test {
namespace {

Mat hermitian_part(const Mat& a) { return a * 0.5 + adjoint(a) * 0.5; }

Mat tridiagonal(int n, const std::function<double(int)>& diagonal, const std::function<double(int)>& coupling) {
  return {n, n,
          [&](int i, int j) { return i == j ? diagonal(i) : (std::abs(i - j) == 1 ? coupling(std::min(i, j)) : 0); }};
}

// From 0 at k = 0 to 1 at k = n - 1.
double along(int k, int n) { return n > 1 ? double(k) / (n - 1) : 0; }

// The members that both families have. `spectral` makes a matrix from its eigenvalues or singular values.
Family common_members(const Mat& random, shoal_dtype dtype,
                      const std::function<Mat(const std::function<double(int)>&)>& spectral) {
  const int rows = random.rows(), cols = random.cols(), n = std::min(rows, cols);
  const double eps = epsilon(dtype), huge = largest_number(dtype) / 4096 / std::max(rows, cols),
               tiny = 4096 / (largest_number(dtype) * eps);
  const auto graded = [&](bool down) {
    const auto grade = [&](int k, int length) {
      return std::pow(1e-15, down ? along(k, length) : 1 - along(k, length));
    };
    return Mat(rows, cols, [&](int i, int j) { return random(i, j) * (grade(i, rows) * grade(j, cols)); });
  };
  return {{random, Mat(rows, cols), Mat(rows, cols, [](int i, int j) { return i == j; }),
           Mat(rows, cols, [](int, int) { return 1; }),
           Mat(rows, cols, [&](int i, int j) { return i == j ? random(i, j) : 0; }), random * huge, random * tiny,
           graded(true), graded(false), spectral([&](int k) { return 1 - (1 - eps) * along(k, n); }),
           spectral([&](int k) { return std::pow(eps, along(k, n)); }),
           spectral([&](int k) { return k == 0 ? 1 : eps; }), spectral([&](int k) { return k == 0 ? eps : 1; }),
           spectral([&](int k) { return 1 + 3 * eps * k; }), spectral([](int) { return 1; }),
           spectral([](int k) { return k == 0; }), spectral([&](int k) { return 2 * k < n ? k + 1 : 0; })},
          {"random", "zero", "identity", "ones", "diagonal", "huge", "tiny", "graded down", "graded up", "arithmetic",
           "geometric", "one large", "one small", "ulps apart", "all equal", "rank one", "half rank"}};
}

}  // namespace

Mat random_matrix(int rows, int cols, shoal_dtype dtype, int seed) {
  std::mt19937 generator(seed * 1009U + rows * 31U + cols);
  std::normal_distribution<double> normal;
  return rounded(Mat(rows, cols, [&](int, int) { return Scalar{normal(generator), normal(generator)}; }), dtype);
}

Mat random_hermitian(int n, shoal_dtype dtype, int seed) {
  return rounded(hermitian_part(random_matrix(n, n, dtype, seed)), dtype);
}

Mat random_unitary(int n, shoal_dtype dtype, int seed) {
  // Gram-Schmidt on the rows, twice.
  Mat q = random_matrix(n, n, dtype, seed);
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < 2 * i; ++k) {
      Scalar dot = 0;
      for (int j = 0; j < n; ++j) dot += std::conj(q(k % i, j)) * q(i, j);
      for (int j = 0; j < n; ++j) q(i, j) -= dot * q(k % i, j);
    }
    double squares = 0;
    for (int j = 0; j < n; ++j) squares += std::norm(q(i, j));
    for (int j = 0; j < n; ++j) q(i, j) /= std::sqrt(squares);
  }
  return q;
}

Mat with_eigenvalues(int n, const std::function<double(int)>& value, shoal_dtype dtype, int seed) {
  const Mat q = random_unitary(n, dtype, seed);
  return rounded(hermitian_part(Mat(n, n, [&](int i, int k) { return q(i, k) * value(k); }) * adjoint(q)), dtype);
}

Mat with_singular_values(int rows, int cols, const std::function<double(int)>& value, shoal_dtype dtype, int seed) {
  const int n = std::min(rows, cols);
  const Mat u = random_unitary(rows, dtype, seed), v = random_unitary(cols, dtype, seed + 1);
  return rounded(Mat(rows, n, [&](int i, int k) { return u(i, k) * value(k); }) * block(v, 0, 0, n, cols), dtype);
}

Mat random_definite(int n, shoal_dtype dtype, int seed) {
  return with_eigenvalues(n, [&](int k) { return 1 + 8 * along(k, n); }, dtype, seed);
}

Mats several(int count, const std::function<Mat(int)>& make) {
  Mats matrices;
  matrices.reserve(count);
  for (int k = 0; k < count; ++k) matrices.push_back(make(k));
  return matrices;
}

Family hermitian_family(int n, shoal_dtype dtype) {
  Family family = common_members(random_hermitian(n, dtype, 1), dtype,
                                 [&](const auto& value) { return with_eigenvalues(n, value, dtype, 2); });
  const auto add = [&](const char* name, const Mat& a) {
    family.names.emplace_back(name), family.matrices.push_back(a);
  };
  const auto one = [](int) { return 1.0; };
  add("two clusters", with_eigenvalues(n, [](int k) { return k % 2 * 2 - 1; }, dtype, 3));
  add("Wilkinson", tridiagonal(n, [&](int k) { return std::abs(k - (n - 1) / 2.0); }, one));
  add("glued Wilkinson", tridiagonal(
                             n, [](int k) { return std::abs(k % 7 - 3); },
                             [&](int k) { return k % 7 == 6 ? std::sqrt(epsilon(dtype)) : 1; }));
  add("second difference", tridiagonal(n, [](int) { return 2; }, [](int) { return -1; }));
  add("Clement", tridiagonal(n, [](int) { return 0; }, [&](int k) { return std::sqrt((k + 1.0) * (n - 1 - k)); }));
  add("nearly the identity", tridiagonal(n, one, [&](int) { return epsilon(dtype); }));
  for (Mat& a : family.matrices) a = rounded(a, dtype);
  return family;
}

Family general_family(int rows, int cols, shoal_dtype dtype) {
  Family family = common_members(random_matrix(rows, cols, dtype, 1), dtype,
                                 [&](const auto& value) { return with_singular_values(rows, cols, value, dtype, 2); });
  for (Mat& a : family.matrices) a = rounded(a, dtype);
  return family;
}

}  // namespace shoal::test
