// For the GPU kernels that give a matrix to each thread.
#pragma once

#include "ops/svd/svd.hpp"

namespace shoal::impl {

// The operands as a kernel holds them, with a column in each row.
struct ByColumns {
  Batch a, u, s, v;
  explicit ByColumns(const SvdProblem& p)
      : a(p.a.transposed()), u(p.u.transposed()), s(p.s.transposed()), v(p.vh.conjugate()) {}
};

}  // namespace shoal::impl
