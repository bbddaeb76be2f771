// Test matrices: the families of LAPACK's test suite, and others that break batched solvers. All are seeded, and
// rounded to the type that they are asked for in.
#pragma once

#include <string>

#include "support/matrix.hpp"

namespace shoal::test {

Mat random_matrix(int rows, int cols, shoal_dtype dtype, int seed);
Mat random_hermitian(int n, shoal_dtype dtype, int seed);
// Not rounded.
Mat random_unitary(int n, shoal_dtype dtype, int seed);
Mat with_eigenvalues(int n, const std::function<double(int)>& value, shoal_dtype dtype, int seed);
Mat with_singular_values(int rows, int cols, const std::function<double(int)>& value, shoal_dtype dtype, int seed);
// Eigenvalues from 1 to 9.
Mat random_definite(int n, shoal_dtype dtype, int seed);

// make(0), ..., make(count - 1)
Mats several(int count, const std::function<Mat(int)>& make);

struct Family {
  Mats matrices;
  std::vector<std::string> names;
};
Family hermitian_family(int n, shoal_dtype dtype);
Family general_family(int rows, int cols, shoal_dtype dtype);

}  // namespace shoal::test
