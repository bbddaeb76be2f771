// What the lane kernels do before they substitute.
#pragma once

#include "math/divisor.hpp"
#include "math/scaling.hpp"
#include "ops/solve_triangular/methods.hpp"

namespace shoal::impl {

// Sets divisors[i] from a[i][i], and returns the info that `a` alone gives. Rows from s.a.rows on are padding.
template <class E, class R = Real<E>>
SHOAL_INLINE R invert_diagonal(auto n, const auto& a, Divisor<E>* divisors, const TriangularSystem& s) {
  Extent<R> extent;
  R first_zero = 0;
  SHOAL_UNROLL
  for (int i = n - 1; i >= 0; --i) {
    const E d = s.unit_diagonal || i >= s.a.rows ? E(R(1)) : a[i][i];
    divisors[i] = Divisor<E>::of(d);
    first_zero = select(largest_part(d) == R(0), R(Number<R>(i + 1)), first_zero);
    Extent<R> row;
    row.add(d);
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) row.add(s.upper ? a[j][i] : a[i][j]);
    extent.add(row.probe);
  }
  return select(extent.probe == R(0), first_zero, R(SHOAL_INFO_NOT_FINITE));
}

}  // namespace shoal::impl
