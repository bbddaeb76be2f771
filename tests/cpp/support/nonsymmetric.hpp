// Test matrices for the general eigenproblem.
#pragma once

#include "support/families.hpp"

namespace shoal::test {

// The 21 types of LAPACK's drivers (Working Note 41, 7.3), and graded and defective ones.
Family nonsymmetric_family(int n, shoal_dtype dtype);
// Those on which Francis's shifts make no progress. n is even.
Family stalling_family(int n, shoal_dtype dtype);
// Of the monic polynomial with these roots. Not rounded.
Mat companion(const Mat& roots);

}  // namespace shoal::test
