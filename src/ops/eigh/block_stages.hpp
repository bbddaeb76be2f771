// The stages of eigh at orders that no team holds, and the scratch memory through which they hand on a chunk.
#pragma once

#include "gpu/tensor_product.hpp"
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

// Where `parts` neighbouring blocks share each matrix.
struct Share {
  Index m;
  int part;
};
SHOAL_DEVICE Share share_of_block(int parts) {
  const auto block = static_cast<unsigned>(gpu::block_index());
  return {block / unsigned(parts), int(block % unsigned(parts))};
}

// The part of a row-major piece from (row, col) on.
template <class X>
SHOAL_DEVICE gpu::Pitched<X> corner_at(X* piece, int pitch, int row, int col = 0, bool conjugated = false) {
  return {Rows<X>{piece, pitch}[row] + col, pitch, conjugated};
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
  // The matrices in the longest chunk. How work is shared out, which decides the bits, follows from this alone.
  Index chunk;
  int pitch;  // the length of a list, and of a matrix's row: the order, rounded up to a multiple of 8
  Pieces<R> d, e;
  Pieces<R> vectors, spare;  // the eigenvectors as rows, and room for those of the next merge
  Pieces<R> merged;          // the eigenvectors of a merge, in terms of its children's
  Pieces<NudgedPole<R>> poles, roots, children;
  Pieces<R> numbers;
  Pieces<int> ranks;
  Pieces<bool> sorted;  // whether row i of the matrix was moved to ranks[i], which keeps its small eigenvalues
};

inline constexpr int kLargestBackPanel = 128;

template <class T>
struct Reductions : Tridiagonals<Real<T>> {
  Pieces<Scaling<Real<T>>> scaling;
  Pieces<T> tau;
  // The lower triangle of what is still to be reduced. Below that, row k + 1 starts with the k + 1 entries of
  // reflector k.
  Pieces<T> reflectors;
  Pieces<std::byte> work;     // of the panels
  Pieces<unsigned> arrivals;  // zero at first, for the panels' barriers
  Pieces<std::byte> mail;     // of the blocks over which matrices are spread, as one piece
  int panel;                  // the reflectors that the transformation back applies at a time
  int cuts;                   // of the long sums that make its weights
  Pieces<T> duals, triangles, weights, results;
};

// The reduction works from the last row up, and each of its stages takes a leading triangle from the order `top` to
// `bottom`. A matrix of a smaller order than `top` joins in when its turn comes.
struct Orders {
  int top, bottom;
};

// Streams the matrix from memory, with an equal share of `blocks` for each or at least one, and updates it by matrix
// products. Each panel ends at a multiple of 4, and has that quarter's entry of `arrivals`.
template <class T>
Index panel_work_bytes(int pitch);
template <class T>
void reduce_by_panels(Context& context, const Eigenproblem& problem, const Reductions<T>& reductions, Orders orders,
                      int blocks);

// Holds the matrix in the registers of many blocks. Returns the order that it has reached, which is above `bottom` only
// if the card would not run the blocks together.
int largest_spread_order(const Context& context, shoal_dtype dtype);
template <class T>
Index spread_mail_bytes(const Context& context, Index chunk, Orders orders);
template <class T>
int reduce_spread(Context& context, const Eigenproblem& problem, const Reductions<T>& reductions, Orders orders);

// One block for each matrix, with all of it in registers, from this order to the end.
int order_in_registers(const Context& context, shoal_dtype dtype);
template <class T>
void reduce_in_registers(Context& context, const Eigenproblem& problem, const Reductions<T>& reductions, int top);

// Leaves the eigenvalues in d, ascending up to rounding, and the wanted vectors in `vectors`, which it may swap with
// `spare`.
template <class R>
void divide_and_conquer(Context& context, const Eigenproblem& problem, Tridiagonals<R>& tridiagonals);

// Writes the problem's v, given its info.
template <class T>
void transform_back(Context& context, const Eigenproblem& problem, const Reductions<T>& reductions);

}  // namespace shoal::impl
