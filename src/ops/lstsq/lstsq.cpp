#include "shoal/lstsq.h"

#include "core/call.hpp"
#include "core/way.hpp"
#include "cpu/isa.hpp"
#include "ops/common/cutoff.hpp"
#include "ops/lstsq/ways.hpp"
#include "ops/qr/ways.hpp"

namespace shoal::impl {
namespace {

void lstsq(Context& context, const LeastSquares& p) {
  if (p.a.count == 0) return;
  const int m = p.a.rows, n = p.a.cols, nrhs = p.b.cols;
  if (!p.by_qr || m < n || n == 0 || nrhs == 0) return lstsq_composite(context, p);
  // A fused kernel factors a broadcast matrix again for each b, which costs less than a pass over memory only if it is
  // small.
  constexpr int kLargestRefactoredOrder = 8;
  const bool fuse = n <= kLargestRefactoredOrder || p.a.distinct().count == p.a.count;
#if SHOAL_HAS_GPU
  if (context.on_gpu()) {
    const bool lanes_fit = m <= kMostLstsqLaneRows && n <= kMostLstsqLaneColumns && nrhs == 1;
    const Candidate team = {Way::team, lstsq_team_fits(context, p), fuse};
    switch (choose_way(context, "lstsq", {{Way::lane, lanes_fit}, team, {Way::block}})) {
      case Way::lane: return lstsq_gpu_lanes(context, p);
      case Way::team: return lstsq_gpu_team(context, p);
      default: return lstsq_composite(context, p);
    }
  }
#endif
  const Candidate lanes = {Way::lane, true, fuse && !qr_prefers_lapack(p.a.dtype, p.a.count, m, n)};
  if (choose_way(context, "lstsq", {lanes, {Way::provider}}) != Way::lane) return lstsq_composite(context, p);
  const Index bytes = m * (Index{n} + nrhs) * size_of(p.a.dtype);
  cpu::with_isa(context, p.a.count, bytes, [&]<Isa kIsa>() { lstsq_cpu_lanes<kIsa>(context, p); });
}

double read_rcond(double given, const Batch& a) {
  if (!is_finite(given)) fail(SHOAL_INVALID_VALUE, "rcond must be finite, got %g", given);
  return read_cutoff(given, epsilon_of(a.dtype), a);
}

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_lstsq(shoal_context* context, const shoal_batch* a, const shoal_batch* b, const shoal_batch* x,
                         const shoal_batch* residuals, const shoal_batch* rank, const shoal_batch* singular_values,
                         int32_t* info, const shoal_lstsq_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& sides, const Operand& solutions,
                        const Operand& squares, const Operand& ranks, const Operand& values) {
    const shoal_lstsq_options given = read_options(options);
    if (given.driver != SHOAL_LSTSQ_SVD && given.driver != SHOAL_LSTSQ_QR)
      fail(SHOAL_INVALID_VALUE, "driver must be SHOAL_LSTSQ_SVD or _QR, got %d", given.driver);
    const bool by_qr = given.driver == SHOAL_LSTSQ_QR;
    matrices.expect_floating();
    sides.expect(matrices.dtype, matrices.rows, sides.cols);
    solutions.expect(matrices.dtype, matrices.cols, sides.cols);
    squares.expect(real_dtype(matrices.dtype), sides.cols);
    ranks.expect(SHOAL_INT32, 1);
    values.expect(real_dtype(matrices.dtype), by_qr ? 0 : smaller(matrices.rows, matrices.cols));
    lstsq(c, {matrices, sides, solutions, squares, ranks, by_qr ? Batch{} : Batch(values), info,
              read_rcond(given.rcond, matrices), by_qr});
  };
  return call("lstsq", context,
              {input("a", a), input("b", b), output("x", x), optional(output("residuals", residuals)),
               optional(output("rank", rank)), optional(output("singular_values", singular_values))},
              info, body);
}
