// The methods of a matrix product.
#pragma once

#include "ops/multiply/multiply.hpp"

namespace shoal::impl {

// c is row-major, as far as it has a layout.
struct Product {
  Batch a, b, c;
  double alpha, beta;
};

bool blas_fits(Context& context, const Product& product);
void multiply_blas(Context& context, const Product& product);
template <Isa>
void multiply_cpu_lanes(Context& context, const Product& product);

// A thread for each entry of the result, which must have at most kMostProductEntries.
inline constexpr int kMostProductEntries = 256;
void multiply_entries(Context& context, const Product& product);
// Tiles of the result of 16 x 16, 32 x 32 and 64 x 64.
void multiply_warp(Context& context, const Product& product);
void multiply_team(Context& context, const Product& product);
void multiply_block(Context& context, const Product& product);

}  // namespace shoal::impl
