// The exact results for a diagonal matrix, in the methods that would round them.
#pragma once

#include "math/grading.hpp"
#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

// Writes those of matrix m from a copy d of its diagonal. The caller is `worker` of `workers` that share the job.
template <class T>
SHOAL_INLINE void write_diagonal_results(const Eigenproblem& p, Index m, int n, const Real<T>* d, int worker = 0,
                                         int workers = 1) {
  if (worker == 0) p.info[m] = 0;
  SHOAL_UNROLL_BY(1)
  for (int i = worker; i < n; i += workers) {
    const int k = rank_among(d, n, i) - p.first;
    if (k < 0 || k >= p.w.rows) continue;
    p.w.matrix<Real<T>>(m)(k, 0) = d[i] + 0;
    if (!p.v) continue;
    const Matrix<T> v = p.v.matrix<T>(m);
    SHOAL_UNROLL_BY(1)
    for (int j = 0; j < n; ++j) v.set(j, k, T(j == i ? 1 : 0));
  }
}

}  // namespace shoal::impl
