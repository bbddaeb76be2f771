// The stages of eigh at orders that no team holds, and the scratch memory through which they hand on a chunk.
#pragma once

#include "gpu/block_product.hpp"
#include "math/scaling.hpp"
#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

// Equal pieces of scratch, one for each matrix.
template <class X>
struct Pieces {
  X* data;
  Index length;

  SHOAL_INLINE X* operator[](Index m) const { return data + m * length; }
};

// The part of a row-major piece from (row, col) on.
template <class X>
SHOAL_DEVICE Matrix<X> corner_at(X* piece, int pitch, int row, int col = 0) {
  return {Rows<X>{piece, pitch}[row] + col, pitch, 1};
}

// A pole at value + nudge. Moving a long run of equal poles apart by whole ulps would cost accuracy at large orders.
template <class R>
struct alignas(16) NudgedPole {
  R value, nudge, weight;

  SHOAL_DEVICE R operator-(const NudgedPole& other) const { return (value - other.value) + (nudge - other.nudge); }
  SHOAL_DEVICE static NudgedPole nothing() { return {1 / kEps<R>, 0, 0}; }
};

template <class R>
struct Tridiagonals {
  int pitch;  // the length of a list, and of a matrix's row: the order, rounded up to a multiple of 8
  Pieces<R> d, e;
  Pieces<R> vectors, spare;  // the eigenvectors as rows, and room for those of the next merge
  Pieces<NudgedPole<R>> poles, roots, children;
  Pieces<R> numbers;
  Pieces<int> ranks;
  Pieces<bool> sorted;  // whether row i of the matrix was moved to ranks[i], which keeps its small eigenvalues
};

// The reflectors are applied this many at a time, as matrix products.
inline constexpr int kPanel = gpu::kProductSide;

template <class T>
struct Reductions : Tridiagonals<Real<T>> {
  Pieces<Scaling<Real<T>>> scaling;
  Pieces<T> tau;
  Pieces<T> reflectors;  // row k + 1 starts with the k + 1 entries of reflector k
  Pieces<std::byte> work;
  Pieces<T> duals, weights, results;  // of the transformation back
};

// The bytes of `work` for one matrix, which are 0 while shared memory has room for it.
Index reduction_work_bytes(const Context& context, const Batch& a);

// Scales each matrix, sorts it where `sorted` says so, and reduces it to d and e.
template <class T>
void reduce_to_tridiagonal(Context& context, const Eigenproblem& problem, const Reductions<T>& reductions);

// The second half of that: the leading triangle of this order in `reflectors`, which is 0 on a card too small for it.
int order_in_registers(const Context& context, shoal_dtype dtype);
template <class T>
void reduce_in_registers(Context& context, const Eigenproblem& problem, const Reductions<T>& reductions);

// Leaves the eigenvalues in d, ascending up to rounding, and their vectors in `vectors`, which it may swap with
// `spare`.
template <class R>
void divide_and_conquer(Context& context, const Eigenproblem& problem, Tridiagonals<R>& tridiagonals);

// Writes the problem's v, given its info.
template <class T>
void transform_back(Context& context, const Eigenproblem& problem, const Reductions<T>& reductions);

}  // namespace shoal::impl
