// QR on a GPU: the choice of kernel, and the factorization by panels of matrices that no one kernel holds.
#if SHOAL_HAS_GPU
#include "core/overlap.hpp"
#include "core/scratch.hpp"
#include "core/way.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/qr/cusolver.hpp"

namespace shoal::impl {
namespace {

// The columns that a kernel takes at a time, and which kernel.
struct Panel {
  Way way;
  int width;
};

constexpr int kLeastTeamWidth = 8, kTeamWidth = 32;

// cuSOLVER spreads one matrix over the card, and so wins on a few whose columns are too long for a team.
Candidate vendor(Context& context, const Batch& batch, int steps) {
  const bool fits = steps > 0 && Index{batch.rows} * larger(batch.cols, steps) < Index{1} << 30 &&
                    qr_cusolver_accepts(context, batch.dtype, batch.rows, batch.cols, steps);
  const bool faster = qr_team_columns(context, batch.dtype, batch.rows) < kLeastTeamWidth &&
                      (batch.count <= batch.rows / 512 || smaller(steps, batch.cols) >= 2048);
  return {Way::provider, fits, faster, qr_cusolver_available};
}

Panel choose_panel(Context& context, const char* operation, const Batch& batch,
                   Candidate provider = {Way::provider, false}) {
  const int held = qr_team_columns(context, batch.dtype, batch.rows);
  const Way way = choose_way(context, operation, {provider, {Way::team, held >= kLeastTeamWidth}, {Way::block}});
  return {way, way == Way::team ? smaller(held, kTeamWidth) : kQrBlockColumns};
}

// Writes no info: a failure shows as NaN or Inf in the result.
void reflect_unchecked(Context& context, Reflection p, Panel panel) {
  p.info = nullptr;
  if (panel.way == Way::team) return reflect_gpu_team(context, p, panel.width);
  if (panel.way == Way::provider) return reflect_cusolver(context, p);
  if (!p.c) fill(context, p.result, 0, 1);
  if (p.c && !same_elements(p.c, p.result)) copy(context, p.c, p.result);
  reflect_gpu_block(context, p);
}

// Each panel is factored, and its reflectors go over the columns to its right while those are on chip. That has the
// arithmetic intensity of a compact WY product, without its extra work.
void factor_by_panels(Context& context, const Batch& factors, const Batch& tau) {
  const int m = factors.rows, n = factors.cols;
  for (int first = 0; first < tau.rows;) {
    const Panel panel = choose_panel(context, "qr_panel", factors.block(first, first, m - first, n - first));
    const int width = smaller(panel.width, tau.rows - first), next = first + width;
    const Batch v = factors.block(first, first, m - first, width), scalars = tau.block(first, 0, width, 1),
                rest = factors.block(first, next, m - first, n - next);
    panel.way == Way::team ? qr_gpu_team(context, {v, v, scalars, {}, {}, nullptr}) : qr_gpu_block(context, v, scalars);
    if (next < n) reflect_unchecked(context, {v, scalars, rest, rest, nullptr, true}, panel);
    first = next;
  }
}

void factor_large(Context& context, Way way, const Batch& a, const Batch& factors, const Batch& tau,
                  std::int32_t* info) {
  clear_info(context, info, a.count);
  flag_non_finite(context, a, Part::all, info, SHOAL_INFO_NOT_FINITE);
  if (!same_elements(a, factors)) copy(context, a, factors);
  way == Way::provider ? qr_cusolver(context, factors, tau) : factor_by_panels(context, factors, tau);
  flag_non_finite(context, factors, Part::upper, info, SHOAL_INFO_OVERFLOW);
  invalidate(context, factors, info), invalidate(context, tau, info);
}

// Calls step(first, length, factors, tau) over chunks, with scratch for reflectors of the shape of `a`.
template <class Step>
void with_reflectors(Context& context, const Batch& a, Step step) {
  const int steps = smaller(a.rows, a.cols);
  const Index chunk = chunk_length(context, a.count, (Index{a.rows} * a.cols + steps) * size_of(a.dtype));
  const Temporary factors(context, a.dtype, chunk, a.rows, a.cols, Layout::column_major),
      tau(context, a.dtype, chunk, steps, 1);
  in_chunks(a.count, chunk,
            [&](Index first, Index length) { step(first, length, factors.slice(0, length), tau.slice(0, length)); });
}

void qr_large(Context& context, Way way, const QrProblem& p) {
  if (p.factors) return factor_large(context, way, p.a, p.factors, p.tau, p.info);
  with_reflectors(context, p.a, [&](Index first, Index length, const Batch& factors, const Batch& tau) {
    const Batch q = p.q.slice(first, length), r = p.r.slice(first, length), v = factors.block(0, 0, p.a.rows, tau.rows);
    factor_large(context, way, p.a.slice(first, length), factors, tau, p.info + first);
    copy(context, factors, r, Part::upper, true);
    invalidate(context, r, p.info + first);
    if (!q) return;
    reflect_unchecked(context, {v, tau, {}, q, nullptr},
                      choose_panel(context, "reflect", q, vendor(context, q, tau.rows)));
    invalidate(context, q, p.info + first);
  });
}

void reflect_large(Context& context, const Reflection& p, Panel panel) {
  clear_info(context, p.info, p.result.count);
  for (const Batch& batch : {p.c, p.tau}) flag_non_finite(context, batch, Part::all, p.info, SHOAL_INFO_NOT_FINITE);
  const Batch below = p.factors.block(1, 0, p.factors.rows - 1, p.steps());
  flag_non_finite(context, below, Part::lower, p.info, SHOAL_INFO_NOT_FINITE);
  if (p.result.data == p.factors.data || p.result.data == p.tau.data) {
    // One block would overwrite what another has yet to read.
    with_reflectors(context, p.factors, [&](Index first, Index length, const Batch& factors, const Batch& tau) {
      copy(context, p.factors.slice(first, length), factors), copy(context, p.tau.slice(first, length), tau);
      const Batch c = p.c.slice(first, length), result = p.result.slice(first, length);
      reflect_unchecked(context, {factors, tau, c, result, nullptr, p.adjoint}, panel);
    });
  } else {
    reflect_unchecked(context, p, panel);
  }
  if (p.c) flag_non_finite(context, p.result, Part::all, p.info, SHOAL_INFO_OVERFLOW);
  invalidate(context, p.result, p.info);
}

}  // namespace

void qr_on_gpu(Context& context, const QrProblem& p) {
  const int order = larger(p.a.rows, p.a.cols);
  const bool lanes_fit = order <= kLargestQrLaneOrder;
  // While a whole column takes at most 64 registers, a team of columns is faster (H200).
  const bool cyclic =
      order * size_of(p.a.dtype) > 256 && order <= largest_cyclic_qr(p.a.dtype) && 4 * p.steps() >= 3 * order;
  const bool team_fits = cyclic || larger(p.a.cols, p.q_cols()) <= qr_team_columns(context, p.a.dtype, p.a.rows);
  const Way way = choose_way(
      context, "qr", {{Way::lane, lanes_fit}, {Way::team, team_fits}, vendor(context, p.a, p.steps()), {Way::block}});
  switch (way) {
    case Way::lane: return qr_gpu_lanes(context, p);
    case Way::team: return cyclic ? qr_gpu_cyclic(context, p) : qr_gpu_team(context, p);
    default: return qr_large(context, way, p);
  }
}

void reflect_on_gpu(Context& context, const Reflection& p) {
  const Panel panel = choose_panel(context, "reflect", p.result, vendor(context, p.result, p.steps()));
  if (panel.way == Way::team && p.result.cols <= qr_team_columns(context, p.result.dtype, p.result.rows))
    return reflect_gpu_team(context, p, p.result.cols);
  reflect_large(context, p, panel);
}

}  // namespace shoal::impl
#endif
