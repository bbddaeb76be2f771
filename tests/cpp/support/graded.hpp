// Graded matrices D C D, and a check of their eigenvalues that is as strict with the small ones as with the large.
#pragma once

#include "support/matrix.hpp"

namespace shoal::test {

enum class Correlation { dense, decaying, banded, two_groups };
enum class Order { descending, ascending, shuffled };

// A well-conditioned C. Only Jacobi's method is promised the last kind, whose odd and even variables are uncorrelated.
Mat correlations(int n, Correlation kind, shoal_dtype dtype, int seed);
// The entries of D, from 1 to 1 / span.
std::vector<double> grades(int n, double span, Order order, int seed);
Mat graded(const Mat& c, const std::vector<double>& d, shoal_dtype dtype);

// What any Householder reduction, LAPACK's too, may lose of a small eigenvalue. It goes with the inverse square of the
// weakest correlation between variables of neighbouring sizes.
inline double reduction_tolerance(shoal_dtype dtype) { return real_dtype(dtype) == SHOAL_FLOAT32 ? 5e-3 : 1e-9; }

// Whether w's entries are eigenvalues first, first + 1, ... of `a`, each to within `tolerance` of its own size. It
// counts by Sylvester's law of inertia in extended precision, and samples a long w.
bool has_relative_accuracy(const Mat& a, const Mat& w, double tolerance, int first = 0);

}  // namespace shoal::test
