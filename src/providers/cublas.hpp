// cuBLAS, loaded on first use; nothing of it is needed to build.
#pragma once

#include "core/context.hpp"
#include "core/dtype.hpp"

namespace shoal::impl::cublas {

// Whether it may be used now. A graph can capture its calls, but not the creation of its handle.
bool is_there(Context& context);

// Column-major matrices, each `stride` elements after the one before. `operation` is 'N', 'T' or 'C'.
struct Operand {
  void* data;
  char operation;
  int leading;
  Index stride;
};

// C = alpha A B + beta C for `count` matrices C of m x n, in the precision of the type.
void gemm(Context& context, shoal_dtype dtype, int count, int m, int n, int k, double alpha, Operand a, Operand b,
          double beta, Operand c);

}  // namespace shoal::impl::cublas
