// Checks a large result on a few random vectors, since whole products would take far longer than the call.
#pragma once

#include <random>

#include "support/matrix.hpp"

namespace shoal::bench {

// The columns X on which to compare A X with B X: the identity while that is cheap. An error of independent entries
// has about the same norm on them as in itself.
inline test::Mat probes(int n) {
  if (n <= 128) return test::identity(n);
  std::mt19937 generator(n);
  return {n, 4, [&](int, int) { return (generator() % 2 == 0 ? 1.0 : -1.0) / std::sqrt(n); }};
}

// diag(w) X
inline test::Mat scaled_rows(const test::Mat& w, const test::Mat& x) {
  return {x.rows(), x.cols(), [&](int i, int j) { return w(i) * x(i, j); }};
}

// Q^H X, without a copy of Q.
inline test::Mat adjoint_times(const test::Mat& q, const test::Mat& x) { return adjoint(adjoint(x) * q); }

}  // namespace shoal::bench
