// A reference for the matrix exponential.
#pragma once

#include "support/matrix.hpp"

namespace shoal::test {

// exp(A) X, by Taylor's series in extended precision, over steps so short that little cancels.
Mat exponential_times(const Mat& a, const Mat& x);

// The error of `found` along one direction, over what rounding the entries of a normal A would explain.
double exponential_ratio(const Mat& a, const Mat& found, shoal_dtype dtype);

}  // namespace shoal::test
