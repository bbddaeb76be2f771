// The standard Hermitian eigenproblem, for the C ABI and for the operations built on it.
#pragma once

#include "core/call.hpp"
#include "shoal/eigh.h"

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

void eigh(Context& context, const Eigenproblem& problem);

// Checks the operands against one another and the options, except `precision`.
Eigenproblem read_eigenproblem(const Operand& a, const Operand& w, const Operand& v, std::int32_t* info,
                               const shoal_eigh_options& options);

}  // namespace shoal::impl
