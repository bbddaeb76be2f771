// The two problems behind the QR functions, and their methods.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Gives either `factors` and `tau`, or `r` and perhaps `q`. The team kernel takes a null `info`.
struct QrProblem {
  Batch a, factors = {}, tau = {}, q = {}, r = {};
  std::int32_t* info = nullptr;

  SHOAL_INLINE int steps() const { return smaller(a.rows, a.cols); }
  SHOAL_INLINE int q_cols() const { return q ? q.cols : 0; }
};

// result = Q C or Q^H C, where `factors` has a column for each entry of `tau`. An absent `c` is the identity, and goes
// with Q only.
struct Reflection {
  Batch factors, tau, c, result;
  std::int32_t* info;
  bool adjoint = false;
  bool checked = true;  // if not, `info` is null, and a failure shows as NaN or Inf in its own columns

  SHOAL_INLINE int steps() const { return factors.cols; }
};

template <Isa>
void qr_cpu_lanes(Context& context, const QrProblem& problem);
template <Isa>
void reflect_cpu_lanes(Context& context, const Reflection& problem);

bool qr_lapack_loads(Context& context);
void qr_lapack(Context& context, const QrProblem& problem);
void reflect_lapack(Context& context, const Reflection& problem);

// For tall matrices, without the complete Q.
bool tree_fits(Context& context, const QrProblem& problem);
void qr_tree(Context& context, const QrProblem& problem);

// Factors A / excess where info is kAgain, and clears that info. `factors` receives LAPACK's format, or Q if there is
// an `r`. A is not wide.
void factor_again(Context& context, const Batch& a, const Batch& factors, const Batch& tau, const Batch& r,
                  const Batch& excess, std::int32_t* info);

// The length of the runs of products that share their reflectors, and two methods that read those once for a run.
Index shared_run(const Reflection& problem);
template <Isa>
void reflect_shared_cpu_lanes(Context& context, const Reflection& problem);
bool side_by_side_fits(Context& context, const Reflection& problem);
void reflect_side_by_side(Context& context, const Reflection& problem);

// Sets info to 0, or to SHOAL_INFO_NOT_FINITE where the reflectors are not finite.
void check_reflectors(Context& context, const Batch& factors, const Batch& tau, std::int32_t* info);

// ---- GPU kernels ----

void qr_thread(Context& context, const QrProblem& problem);
template <class T>
void qr_cyclic_of(Context& context, const QrProblem& problem);

// The most columns as long as those of `x` that a team holds, which may be 0.
int team_columns(const Context& context, const Batch& x);
void qr_team(Context& context, const QrProblem& problem);
// Each team takes `width` columns of the result. `info` must be null unless that is all of them.
void reflect_team(Context& context, const Reflection& problem, int width);

// ---- Steps for matrices that no one kernel holds. They write no info, and those that factor work in place. ----

// For columns of any length, kQrBlockColumns to a block.
inline constexpr int kQrBlockColumns = 16;
void qr_block(Context& context, const Batch& panel, const Batch& tau);
void reflect_block(Context& context, const Reflection& problem);

void factor_by_strips(Context& context, const Batch& factors, const Batch& tau);
void reflect_by_strips(Context& context, const Reflection& problem);

void factor_by_panels(Context& context, const Batch& factors, const Batch& tau);
void reflect_by_panels(Context& context, const Reflection& problem);

// Whether cuSOLVER takes `steps` reflectors over the columns of `x`.
bool cusolver_takes(Context& context, const Batch& x, int steps);
void factor_by_cusolver(Context& context, const Batch& factors, const Batch& tau);
void reflect_by_cusolver(Context& context, const Reflection& problem);

// These make a method of such a step.
void qr_with_checks(Context& context, const QrProblem& problem, void (*factor)(Context&, const Batch&, const Batch&));
void reflect_with_checks(Context& context, const Reflection& problem, void (*multiply)(Context&, const Reflection&));

// Runs the table.
void reflect(Context& context, Reflection problem);

}  // namespace shoal::impl
