// The ways to run a matrix product.
#pragma once

#include "ops/multiply/multiply.hpp"

namespace shoal::impl {

// c is row-major, as far as it has a layout.
struct Product {
  Batch a, b, c;
  double alpha, beta;
};

template <Isa>
void multiply_cpu_lanes(Context& context, const Product& product);
bool multiply_blas_available(Context& context);
void multiply_blas(Context& context, const Product& product);

template <class T>
void multiply_gpu(Context& context, const Product& product);

}  // namespace shoal::impl
