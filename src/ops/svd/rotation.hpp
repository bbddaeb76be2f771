// The rotation nearest to a real 3 x 3 matrix, for one lane.
#pragma once

#include "ops/svd/grading.hpp"
#include "ops/svd/jacobi.hpp"

namespace shoal::impl {

template <class R>
SHOAL_INLINE R determinant_of_three(const R (&x)[3][3]) {
  return x[0][0] * (x[1][1] * x[2][2] - x[1][2] * x[2][1]) - x[0][1] * (x[1][0] * x[2][2] - x[1][2] * x[2][0]) +
         x[0][2] * (x[1][0] * x[2][1] - x[1][1] * x[2][0]);
}

// Replaces the columns `a` by those of U diag(1, 1, det(U Vh)) Vh, and returns info. A graded matrix stays as it is,
// and gets kAgain.
template <class R>
SHOAL_INLINE R rotate_nearest(R (&a)[3][3], const SvdProblem& p) {
  R u[3][3], v[3][3], s[3], spare[3];
  SHOAL_UNROLL
  for (int at = 0; at < 9; ++at) u[at / 3][at % 3] = a[at / 3][at % 3];
  const Triplets<R, R(*)[3], Fixed<3>, Fixed<3>> t = {s, u, v, {}, {}, {}, {}, true, true};
  const Mask<R> graded = is_graded<WholeColumns, R>(t.m, t.n, u);
  const R info = mark_graded(svd_by_jacobi<WholeColumns>(t, p, spare).info, graded);
  const R sign = times_sign(R(1), determinant_of_three(u) * determinant_of_three(v));
  SHOAL_UNROLL
  for (int j = 0; j < 3; ++j) {
    SHOAL_UNROLL
    for (int i = 0; i < 3; ++i)
      a[j][i] = select(info == R(kAgain), a[j][i], u[0][i] * v[0][j] + u[1][i] * v[1][j] + u[2][i] * (sign * v[2][j]));
  }
  return info;
}

}  // namespace shoal::impl
