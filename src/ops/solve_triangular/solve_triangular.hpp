// Triangular systems, for the C ABI and for the operations built on them.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"
#include "ops/common/elementwise.hpp"

namespace shoal::impl {

// Solves A X = B, where A is the `triangle` of `a`. Other sides and transposes are views. `x` may be `b`, but not `a`.
// If `info` is null nothing is checked, and NaN and Inf spread as they do in BLAS.
void solve_triangular(Context& context, const Batch& a, const Batch& b, const Batch& x, std::int32_t* info,
                      Part triangle, bool unit_diagonal = false);

// Whether solve_triangular will take the systems that share a matrix of `a` together, and so be much faster.
bool gains_from_sharing(const Context& context, const Batch& a, const Batch& b);
// Whether, on a GPU, it will take one right-hand side after another, so that a kernel which fuses such solves pays.
bool solves_by_vectors(const Context& context, const Batch& a, const Batch& b);

// ---- Runs of systems that share their matrix, which is the product of one or two triangles ----

struct Triangles {
  Batch a;
  Part part = Part::lower;
  bool unit_diagonal = false;

  // With the unknowns in the opposite order, if need be.
  Triangles as_lower() const { return {part == Part::upper ? a.reversed() : a, Part::lower, unit_diagonal}; }
};

// All but the last three have a matrix for each run.
struct SharedSolve {
  Triangles first, second = {};
  Batch codes;              // the info of the matrices alone
  Batch between = {};       // the BlockDivisors of a matrix that stands between the triangles
  Batch order = {};         // as for permute_rows: of B if `order_first`, and back of X if `order_last`
  MarkedFactor scale = {};  // of B
  bool order_first = false, order_last = false;
  bool sides_first = false;  // NaN or Inf in B is reported before a zero on a diagonal
  Batch b, x;
  std::int32_t* info;  // may be null
};

// Writes the info that solve_triangular gives for a finite B.
void check_triangles(Context& context, const Triangles& triangles, std::int32_t* info);

// Whether the systems that share the matrices of `a` can be solved in one pass over `b`; whether that also beats a call
// of solve_triangular for each triangle; and the pass.
bool fits_one_pass(Context& context, const Batch& a, const Batch& b);
bool takes_one_pass(Context& context, const Batch& a, const Batch& b);
void solve_in_one_pass(Context& context, const SharedSolve& solve);

}  // namespace shoal::impl
