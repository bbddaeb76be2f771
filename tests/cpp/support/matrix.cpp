#include "support/matrix.hpp"

#include <algorithm>
#include <cfloat>

namespace shoal::test {

Mat::Mat(int rows, int cols, const std::function<Scalar(int, int)>& entry) : Mat(rows, cols) {
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < cols; ++j) (*this)(i, j) = entry(i, j);
}

Mat operator*(const Mat& a, const Mat& b) {
  Mat c(a.rows(), b.cols());
#ifdef _OPENMP
#pragma omp parallel for if (a.rows() > 128)
#endif
  for (int i = 0; i < a.rows(); ++i) {
    for (int k = 0; k < a.cols(); ++k) {
      const double re = a(i, k).real(), im = a(i, k).imag();
      for (int j = 0; j < b.cols(); ++j)
        c(i, j) += Scalar(re * b(k, j).real() - im * b(k, j).imag(), re * b(k, j).imag() + im * b(k, j).real());
    }
  }
  return c;
}
Mat operator*(const Mat& a, Scalar factor) {
  return {a.rows(), a.cols(), [&](int i, int j) { return a(i, j) * factor; }};
}
Mat operator+(const Mat& a, const Mat& b) {
  return {a.rows(), a.cols(), [&](int i, int j) { return a(i, j) + b(i, j); }};
}
Mat operator-(const Mat& a, const Mat& b) {
  return {a.rows(), a.cols(), [&](int i, int j) { return a(i, j) - b(i, j); }};
}
Mat identity(int n) {
  return {n, n, [](int i, int j) { return i == j ? 1.0 : 0.0; }};
}
Mat diagonal(const Mat& vector) {
  return {vector.rows(), vector.rows(), [&](int i, int j) { return i == j ? vector(i) : 0.0; }};
}
Mat transpose(const Mat& a) {
  return {a.cols(), a.rows(), [&](int i, int j) { return a(j, i); }};
}
Mat adjoint(const Mat& a) {
  return {a.cols(), a.rows(), [&](int i, int j) { return std::conj(a(j, i)); }};
}
Mat block(const Mat& a, int row, int col, int rows, int cols) {
  return {rows, cols, [&](int i, int j) { return a(row + i, col + j); }};
}
Mat lower(const Mat& a) {
  return {a.rows(), a.cols(), [&](int i, int j) { return i >= j ? a(i, j) : 0.0; }};
}
Mat upper(const Mat& a) { return transpose(lower(transpose(a))); }
Mat with_unread_triangle(const Mat& a, bool reads_upper) {
  return {a.rows(), a.cols(), [&](int i, int j) { return (reads_upper ? i > j : i < j) ? Scalar(NAN, NAN) : a(i, j); }};
}

Mat rounded(const Mat& a, shoal_dtype dtype) {
  // volatile keeps GCC 12's vectorizer from dropping the two conversions as a pair.
  const auto round = [&](double x) {
    const volatile auto single = static_cast<float>(x);
    return real_dtype(dtype) == SHOAL_FLOAT32 ? double{single} : x;
  };
  return {a.rows(), a.cols(),
          [&](int i, int j) { return Scalar(round(a(i, j).real()), is_complex(dtype) ? round(a(i, j).imag()) : 0); }};
}

double norm(const Mat& a) {
  double largest = 0;
  for (int j = 0; j < a.cols(); ++j) {
    double sum = 0;
    for (int i = 0; i < a.rows(); ++i) sum += std::abs(a(i, j));
    largest = std::isnan(sum) ? INFINITY : std::max(largest, sum);
  }
  return largest;
}

bool all_nan(const Mat& a) {
  for (int i = 0; i < a.rows(); ++i)
    for (int j = 0; j < a.cols(); ++j)
      if (!std::isnan(a(i, j).real())) return false;
  return true;
}

bool is_complex(shoal_dtype dtype) { return dtype == SHOAL_COMPLEX64 || dtype == SHOAL_COMPLEX128; }
shoal_dtype real_dtype(shoal_dtype dtype) {
  return dtype == SHOAL_FLOAT32 || dtype == SHOAL_COMPLEX64 ? SHOAL_FLOAT32 : SHOAL_FLOAT64;
}
int size_of(shoal_dtype dtype) {
  return (dtype == SHOAL_INT32 || real_dtype(dtype) == SHOAL_FLOAT32 ? 4 : 8) * (is_complex(dtype) ? 2 : 1);
}
double epsilon(shoal_dtype dtype) { return real_dtype(dtype) == SHOAL_FLOAT32 ? FLT_EPSILON : DBL_EPSILON; }
double largest_number(shoal_dtype dtype) { return real_dtype(dtype) == SHOAL_FLOAT32 ? FLT_MAX : DBL_MAX; }

double ratio(const Mat& error, double size, int n, shoal_dtype dtype) {
  const double amount = norm(error), result = amount == 0 ? 0 : amount / size / (n * epsilon(dtype));
  return std::isnan(result) ? INFINITY : result;
}

double orthogonality(const Mat& q, shoal_dtype dtype) {
  return ratio(adjoint(q) * q - identity(q.cols()), 1, q.rows(), dtype);
}

}  // namespace shoal::test
