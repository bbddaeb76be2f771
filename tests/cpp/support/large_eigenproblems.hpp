// Inputs and checks for eigenproblems of orders at which a whole product on the host would take minutes.
#pragma once

#include <cmath>

#include "shoal/eigh.h"
#include "support/array.hpp"
#include "support/eigenpairs.hpp"
#include "support/families.hpp"

namespace shoal::test {

// An optimizer's statistics and their like, each in time n^2.
inline Family large_hermitian_family(int n, shoal_dtype dtype) {
  const Mat x = random_matrix(n, 5, dtype, 1), few = x * adjoint(x), dense = random_hermitian(n, dtype, 2);
  const auto grade = [&](int i) { return std::pow(10, -9.0 * (i * 37 % n) / n); };
  const Mat graded(n, n, [&](int i, int j) { return (dense(i, j) + (i == j ? 1.0 * n : 0)) * grade(i) * grade(j); });
  const Mat sparse(n, n, [&](int i, int j) { return i % 3 == 0 || i % 3 != j % 3 ? 0 : dense(i, j); });
  const Mat glued(n, n, [&](int i, int j) {
    if (i == j) return std::abs(i % 21 - 10.0);
    return std::abs(i - j) != 1 ? 0 : (std::max(i, j) % 21 == 0 ? 1e-7 : 1);
  });
  Family family = {{dense, few, few + identity(n) * n, graded, Mat(n, n, [](int, int) { return 1; }), sparse, glued},
                   {"random", "low rank", "clustered", "graded", "ones", "zero rows", "glued Wilkinson"}};
  for (Mat& a : family.matrices) a = rounded(a, dtype);
  return family;
}

// The worse of LAPACK's two ratios for the eigenpairs (w, v), on a few random combinations of the vectors.
inline double probed_ratio(const Mat& a, const Mat& w, const Mat& v, shoal_dtype dtype) {
  const Mat x = random_matrix(v.cols(), 3, dtype, 9), y = v * x;
  const Mat scaled(x.rows(), x.cols(), [&](int i, int j) { return w(i) * x(i, j); });
  return std::max(ratio(a * y - v * scaled, norm(a) * norm(x), a.rows(), dtype),
                  ratio(adjoint(adjoint(y) * v) - x, norm(x), a.rows(), dtype));
}

// Eigenpairs first ... first + kept - 1 of matrices on a device.
struct LargeEigenproblem {
  LargeEigenproblem(Context& context, shoal_dtype dtype, const Mats& matrices, int first = 0, int kept = -1)
      : a(context, dtype, matrices),
        w(context, real_dtype(dtype), int(matrices.size()), kept < 0 ? matrices[0].rows() : kept),
        v(context, dtype, int(matrices.size()), matrices[0].rows(), int(w.description.rows)),
        info(context, int(matrices.size())) {
    options.struct_size = sizeof options, options.first = first;
  }

  shoal_status run(Context& context, bool vectors = true) const {
    return shoal_eigh(context.get(), a, w, vectors ? &v.description : nullptr, info, &options);
  }

  Array a, w, v;
  Info info;
  shoal_eigh_options options = {};
};

}  // namespace shoal::test
