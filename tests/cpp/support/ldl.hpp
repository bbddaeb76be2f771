// The check of a Bunch-Kaufman factorization that tests and benchmarks share.
#pragma once

#include "support/matrix.hpp"

namespace shoal::test {

inline Mat reversed(const Mat& a) {
  return {a.rows(), a.cols(), [&](int i, int j) { return a(a.rows() - 1 - i, a.cols() - 1 - j); }};
}

// P_1 L_1 P_2 L_2 ... D ... L_2^T P_2 L_1^T P_1, from the inside out, for the lower triangle in LAPACK's format.
inline Mat ldl_product(const Mat& ld, const Mat& pivots, bool hermitian) {
  const int n = ld.rows();
  const auto mirror = [&](Scalar x) { return hermitian ? std::conj(x) : x; };
  Mat a(n, n);
  for (int last = n - 1; last >= 0;) {
    const int pivot = int(pivots(last).real()), first = pivot < 0 ? last - 1 : last, row = std::abs(pivot) - 1;
    if (first < 0 || row < last || row >= n || pivots(first) != pivots(last)) return identity(n) * NAN;
    const int size = last - first + 1;
    const Mat l(n, size, [&](int i, int p) { return i > last ? ld(i, first + p) : Scalar(i == first + p); });
    const Mat d(size, size, [&](int p, int q) { return p >= q ? ld(first + p, first + q) : mirror(ld(last, first)); });
    const Mat right = d * (hermitian ? adjoint(l) : transpose(l));
    for (int i = first; i < n; ++i)
      for (int p = 0; p < size; ++p)
        for (int j = first; j < n; ++j) a(i, j) += l(i, p) * right(p, j);
    for (int j = 0; j < n; ++j) std::swap(a(last, j), a(row, j));
    for (int i = 0; i < n; ++i) std::swap(a(i, last), a(i, row));
    last = first - 1;
  }
  return a;
}

// |A - L D L^T| / (|A| n eps)
inline double ldl_ratio(const Mat& a, const Mat& ld, const Mat& pivots, bool hermitian, bool upper, shoal_dtype dtype) {
  const int n = a.rows();
  if (!upper) return ratio(a - ldl_product(ld, pivots, hermitian), norm(a), n, dtype);
  const Mat mirrored(n, 1, [&](int k, int) {
    const double pivot = pivots(n - 1 - k).real();
    return std::copysign(n + 1 - std::abs(pivot), pivot);
  });
  return ldl_ratio(reversed(a), reversed(ld), mirrored, hermitian, false, dtype);
}

}  // namespace shoal::test
