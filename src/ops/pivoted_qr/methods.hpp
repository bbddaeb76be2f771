// QR with column pivoting (Businger and Golub, "Linear least squares solutions by Householder transformations", Numer.
// Math. 7, 1965), and its methods.
//
// Shoal's kernels sum the squares of each remainder afresh while they update it. Subtracting from the old norm would
// cancel (Drmac and Bujanovic, "On the failure of rank-revealing QR factorization software", ACM TOMS 35, 2008).
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Gives either `factors` and `tau`, or `r` and perhaps `q`.
struct PivotedQr {
  Batch a, factors, tau, q, r, permutation;
  std::int32_t* info;

  SHOAL_INLINE int steps() const { return smaller(a.rows, a.cols); }
  SHOAL_INLINE int q_cols() const { return q ? q.cols : 0; }
  PivotedQr slice(Index first, Index length) const {
    PivotedQr part = *this;
    for (Batch* batch : {&part.a, &part.factors, &part.tau, &part.q, &part.r, &part.permutation})
      *batch = batch->slice(first, length);
    part.info += first;
    return part;
  }
};

// Runs the table.
void pivoted_qr(Context& context, const PivotedQr& problem);

template <Isa>
void pivoted_cpu_lanes(Context& context, const PivotedQr& problem);

bool pivoted_lapack_loads(Context& context, const PivotedQr& problem);
void pivoted_lapack(Context& context, const PivotedQr& problem);

void pivoted_thread(Context& context, const PivotedQr& problem);
bool pivoted_team_fits(Context& context, const PivotedQr& problem);
void pivoted_team(Context& context, const PivotedQr& problem);
void pivoted_block(Context& context, const PivotedQr& problem);

// For tall matrices, without the complete Q: pivots the R of a plain QR.
bool triangle_first_fits(Context& context, const PivotedQr& problem);
void pivoted_triangle_first(Context& context, const PivotedQr& problem);

// Writes 0, 1, 2, ...
void keep_order(Context& context, const Batch& permutation);
void count_from_one(Context& context, const Batch& permutation);

// Makes a method of a step that overwrites column-major `factors` with LAPACK's format, and writes `tau`, `permutation`
// and `info` of the problem that it is given.
void through_factors(Context& context, const PivotedQr& problem, void (*factor)(Context&, const PivotedQr&));

}  // namespace shoal::impl
