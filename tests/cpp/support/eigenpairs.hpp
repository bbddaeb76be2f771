// Checks of eigenvectors that the standard and the generalized problem share.
#pragma once

#include "support/matrix.hpp"

namespace shoal::test {

inline bool ascends(const Mat& w) {
  for (int k = 1; k < w.rows(); ++k)
    if (!(w(k - 1).real() <= w(k).real())) return false;
  return true;
}

// Whether in each column the first component of at least 0.99 of the largest modulus is real and positive.
inline bool has_standard_phase(const Mat& v) {
  constexpr double kRounding = 1e-6;  // a component this close to the threshold may fall on either side
  for (int k = 0; k < v.cols(); ++k) {
    double largest = 0;
    for (int i = 0; i < v.rows(); ++i) largest = std::max(largest, std::abs(v(i, k)));
    for (int i = 0; i < v.rows(); ++i) {
      const double share = std::abs(v(i, k)) / largest;
      if (share >= 0.99 - kRounding && v(i, k).imag() == 0 && v(i, k).real() > 0) break;
      if (!(share < 0.99 + kRounding)) return false;
    }
  }
  return true;
}

}  // namespace shoal::test
