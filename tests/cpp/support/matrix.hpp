// Plain matrices in complex double precision, in which the tests state inputs and check results of every type.
#pragma once

#include <complex>
#include <functional>
#include <vector>

#include "shoal/core.h"

namespace shoal::test {

using Scalar = std::complex<double>;

class Mat {
 public:
  Mat() = default;
  Mat(int rows, int cols) : rows_(rows), cols_(cols), values_(std::size_t(rows) * cols) {}
  Mat(int rows, int cols, const std::function<Scalar(int, int)>& entry);

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  Scalar& operator()(int row, int col = 0) { return values_[std::size_t(row) * cols_ + col]; }
  const Scalar& operator()(int row, int col = 0) const { return values_[std::size_t(row) * cols_ + col]; }

 private:
  int rows_ = 0, cols_ = 0;
  std::vector<Scalar> values_;
};
using Mats = std::vector<Mat>;

Mat operator*(const Mat& a, const Mat& b);
Mat operator*(const Mat& a, Scalar factor);
Mat operator+(const Mat& a, const Mat& b);
Mat operator-(const Mat& a, const Mat& b);
Mat identity(int n);
Mat diagonal(const Mat& vector);
Mat transpose(const Mat& a);
Mat adjoint(const Mat& a);
Mat block(const Mat& a, int row, int col, int rows, int cols);
// Zero outside the triangle.
Mat lower(const Mat& a);
Mat upper(const Mat& a);
// NaN in the triangle that an operation must not read.
Mat with_unread_triangle(const Mat& a, bool reads_upper);
Mat rounded(const Mat& a, shoal_dtype dtype);

// The largest column sum; infinite if an entry is NaN.
double norm(const Mat& a);
bool all_nan(const Mat& a);

bool is_complex(shoal_dtype dtype);
shoal_dtype real_dtype(shoal_dtype dtype);
int size_of(shoal_dtype dtype);
double epsilon(shoal_dtype dtype);
double largest_number(shoal_dtype dtype);

// LAPACK's test ratios: an error over what rounding alone would explain.
inline constexpr double kLimit = 20;
// |error| / (size n eps)
double ratio(const Mat& error, double size, int n, shoal_dtype dtype);
// |Q^H Q - I| / (rows eps)
double orthogonality(const Mat& q, shoal_dtype dtype);

}  // namespace shoal::test
