// The Hermitian eigenproblem, as eigh and the kernels that fuse more around it see it.
#pragma once

#include "core/call.hpp"

namespace shoal::impl {

struct Eigenproblem {
  Batch a;  // its lower triangle is read
  Batch w;  // eigenvalues first ... first + w.rows - 1
  Batch v;  // their vectors as columns, or absent
  std::int32_t* info;
  int first = 0;
  Iteration iteration = {};
  bool sort = true;

  // GPU only. If present, matrix m is its leading square of order sizes[m], and only that part of w and v is written.
  // Matrices whose order is not in (order_above, a.rows] are left alone, info included.
  Batch sizes = {};
  int order_above = 0;

  SHOAL_INLINE int order(Index m) const {
    if (m >= a.count) return 0;
    const int n = sizes ? *sizes.pointer<std::int32_t>(m) : a.rows;
    return n > order_above && n <= a.rows ? n : 0;
  }
  bool jacobi() const { return iteration.method == SHOAL_METHOD_JACOBI; }
  // Whether Jacobi's method in one GPU thread may serve, if the order fits.
  bool suits_a_thread() const { return iteration.method != SHOAL_METHOD_TRIDIAGONAL && !sizes; }
  // Whether a matrix with this info returns numbers.
  SHOAL_INLINE bool keeps(std::int32_t code) const {
    return code == 0 || (code == SHOAL_INFO_NO_CONVERGENCE && iteration.max_sweeps != 0);
  }
  Eigenproblem slice(Index start, Index length) const {
    Eigenproblem part = *this;
    for (Batch* batch : {&part.a, &part.w, &part.v, &part.sizes}) *batch = batch->slice(start, length);
    part.info += start;
    return part;
  }
};

}  // namespace shoal::impl
