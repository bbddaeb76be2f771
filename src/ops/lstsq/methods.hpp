// The least-squares problem and its methods.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

struct LeastSquares {
  Batch a, b, x;
  Batch residuals, rank, singular_values;  // each may be absent
  std::int32_t* info;
  double rcond;
  bool by_qr;
  Batch weights = {};    // real, one for each row, or absent
  bool copied = false;   // `a` and `b` are already the copies of lstsq_weighed or lstsq_tree
  bool weighed = false;  // and their rows have been multiplied by the roots of weights
  bool reduced = false;  // `a` is upper triangular, with zeros below

  LeastSquares slice(Index start, Index length) const {
    LeastSquares part = *this;
    for (Batch* batch : {&part.a, &part.b, &part.x, &part.residuals, &part.rank, &part.singular_values, &part.weights})
      *batch = batch->slice(start, length);
    part.info += start;
    return part;
  }
};

// Runs the table.
void lstsq(Context& context, const LeastSquares& problem);

// Either driver and any shape, on weighed copies. The tree first reduces a tall [A B] to its triangular factor.
void lstsq_weighed(Context& context, const LeastSquares& problem);
void lstsq_tree(Context& context, const LeastSquares& problem);
// The shape of [A B], without data.
inline Batch joined(const LeastSquares& p) {
  return dense_batch(nullptr, p.a.dtype, p.a.count, p.a.rows,
                     int(smaller<Index>(Index{p.a.cols} + p.b.cols, INT32_MAX)));
}

// ---- The methods below take no weights, except for the lanes and the stream ----

// Either driver and any shape, from the basic operations.
void lstsq_composite(Context& context, const LeastSquares& problem);
// The same with the factors of all of a.distinct() in scratch at once.
bool factors_fit(Context& context, const LeastSquares& problem);
void lstsq_shared(Context& context, const LeastSquares& problem);

// The QR driver for m >= n in one kernel, which factors [A B].
template <Isa>
void lstsq_cpu_lanes(Context& context, const LeastSquares& problem);
// For one right-hand side.
void lstsq_stream(Context& context, const LeastSquares& problem);
void lstsq_thread(Context& context, const LeastSquares& problem);
bool lstsq_team_fits(const Context& context, const LeastSquares& problem);
void lstsq_team(Context& context, const LeastSquares& problem);

// The SVD driver for m > n.
template <Isa>
void lstsq_cpu_triangles(Context& context, const LeastSquares& problem);

// Either driver for m >= n, in one pass over B for runs of systems that share A. with_bases calls a kernel with the
// records of basis.hpp, repeated as A is.
bool bases_fit(Context& context, const LeastSquares& problem);
void with_bases(Context& context, const LeastSquares& problem,
                void (*solve)(Context&, const LeastSquares&, const Batch&));
template <Isa>
void solve_by_bases_cpu(Context& context, const LeastSquares& problem, const Batch& records);
void solve_by_bases_gpu(Context& context, const LeastSquares& problem, const Batch& records);

}  // namespace shoal::impl
