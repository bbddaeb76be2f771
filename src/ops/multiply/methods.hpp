// The methods of the matrix products.
#pragma once

#include "ops/multiply/multiply.hpp"

namespace shoal::impl {

// C = alpha A B + beta C, where c is row-major as far as it has a layout.
//
// A Hermitian one is C = A A^H, A diag(weights) A^H or A M A^H, with b = a.adjoint(), alpha = 1 and beta = 0.
struct Product {
  Batch a, b, c;
  double alpha = 1, beta = 0;
  bool may_load_cublas = false;
  bool hermitian = false;
  Batch weights = {};
  Batch middle = {};  // M, in its lower triangle

  SHOAL_INLINE int depth() const { return a.cols; }
  bool plain() const { return alpha == 1 && beta == 0; }
  Product slice(Index first, Index length) const {
    Product part = *this;
    for (Batch* batch : {&part.a, &part.b, &part.c, &part.weights, &part.middle}) *batch = batch->slice(first, length);
    return part;
  }
};

// Through the table for its kind.
void run_product(Context& context, Product product);

// The same product as one tall one, if all matrices share B and the strides allow it.
Product folded(const Product& product);

// Whether it is a row times a matrix, and the terms of each sum lie side by side in both.
inline bool has_contiguous_sums(const Product& p) {
  return !p.hermitian && p.c.rows == 1 && p.a.col_stride == 1 && p.b.row_stride == 1;
}

// How BLAS reaches the transpose of a batch's matrices without a copy: 'N', 'T' or 'C', or 0 if it cannot.
struct BlasAccess {
  char operation = 0;
  int leading = 0;

  explicit BlasAccess(const Batch& x);
};

// ---- Also for Hermitian products ----

template <Isa>
void multiply_cpu_rows(Context& context, const Product& product);
bool blas_fits(Context& context, const Product& product);
void multiply_blas(Context& context, const Product& product);
bool staged_fits(Context& context, const Product& product);
void multiply_staged(Context& context, const Product& product);
bool has_fast_fragments(const Context& context);
void multiply_fragments(Context& context, const Product& product);
// Sums of many terms, in pieces whose partial results are then added.
bool terms_can_be_cut(Context& context, const Product& product);
void multiply_by_terms(Context& context, const Product& product);

// ---- Only for them: general products, and then the upper triangle from the lower ----

void multiply_then_mirror(Context& context, const Product& product);

// ---- Only for the others ----

template <Isa>
void multiply_cpu_lanes(Context& context, const Product& product);
// The elements of a row that can move together, by the lengths, strides and addresses; 0 if rows are not contiguous.
int packet_width(const Product& product);
bool packets_fit(Context& context, const Product& product);
void multiply_packets(Context& context, const Product& product);
// Tall matrices A, as many short ones.
bool rows_can_be_cut(Context& context, const Product& product);
void multiply_by_strips(Context& context, const Product& product);
bool cublas_fits(Context& context, const Product& product);
void multiply_cublas(Context& context, const Product& product);
// A thread for each entry of the result, which must have at most kMostProductEntries.
inline constexpr int kMostProductEntries = 256;
void multiply_entries(Context& context, const Product& product);
// Tiles of the result of 16 x 16, 32 x 32 and 64 x 64.
void multiply_warp(Context& context, const Product& product);
void multiply_team(Context& context, const Product& product);
void multiply_block(Context& context, const Product& product);

// C = alpha T + beta C, where T is the sum of `terms` consecutive matrices of the dense `parts`.
void add_parts(Context& context, const Batch& parts, int terms, const Batch& c, Complex<double> alpha,
               Complex<double> beta);

}  // namespace shoal::impl
