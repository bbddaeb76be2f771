// The table of lstsq's methods, and the C entry points.
#include "shoal/lstsq.h"

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/cutoff.hpp"
#include "ops/lstsq/tuning.hpp"

namespace shoal::impl {
namespace {

bool fuses(Context& /*context*/, const LeastSquares& p) {
  return p.by_qr && p.a.rows >= p.a.cols && p.a.cols != 0 && p.b.cols != 0;
}
bool has_weights(Context& /*context*/, const LeastSquares& p) { return bool(p.weights); }
bool has_no_weights(Context& /*context*/, const LeastSquares& p) { return !p.weights; }
bool is_broadcast(Context& /*context*/, const LeastSquares& p) { return repeats_a_matrix(p); }
bool is_given(Context& /*context*/, const LeastSquares& p) { return !p.copied; }

bool tree_fits(Context& context, const LeastSquares& p) {
  return !p.copied && p.a.cols != 0 && qr_can_split_rows(context, joined(p));
}

void solve_in_lanes(Context& context, const LeastSquares& p, const Batch& records) {
  cpu::with_isa(context, sharing(p.a), p.b.rows * size_of(p.b.dtype),
                [&]<Isa kIsa>() { solve_by_bases_cpu<kIsa>(context, p, records); });
}

template <auto kSolve>
void by_bases(Context& context, const LeastSquares& p) {
  with_bases(context, p, kSolve);
}

void lstsq_lanes(Context& context, const LeastSquares& p) {
  cpu::with_isa(context, p.a.count, p.a.bytes_each() + p.b.bytes_each(),
                [&]<Isa kIsa>() { lstsq_cpu_lanes<kIsa>(context, p); });
}

bool triangles_fit(Context& /*context*/, const LeastSquares& p) {
  return !p.by_qr && !p.weights && p.a.rows > p.a.cols && p.a.cols != 0 && p.a.cols <= kMostTriangleColumns;
}

void lstsq_triangles(Context& context, const LeastSquares& p) {
  cpu::with_isa(context, p.a.count, 4 * (p.a.bytes_each() + p.b.bytes_each()),
                [&]<Isa kIsa>() { lstsq_cpu_triangles<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
bool stream_fits(Context& context, const LeastSquares& p) {
  return fuses(context, p) && p.b.cols == 1 && p.a.rows <= kMostStreamRows &&
         p.a.cols <= largest_order(kStreamBuckets, p.a.dtype);
}
bool thread_fits(Context& context, const LeastSquares& p) {
  return !p.weights && fuses(context, p) && p.b.cols == 1 &&
         thread_order(p) <= largest_order(kLstsqThreadBuckets, p.a.dtype);
}
bool team_fits(Context& context, const LeastSquares& p) {
  return !p.weights && fuses(context, p) && lstsq_team_fits(context, p);
}
#endif

constexpr Method<LeastSquares> kMethods[] = {
    {"tree", anywhere, tree_fits, tree_is_faster, lstsq_tree},
    {"lanes_shared", on_cpu, bases_fit, bases_are_faster, by_bases<solve_in_lanes>},
    {"lanes", on_cpu, fuses, lanes_are_faster, lstsq_lanes},
    {"lanes_svd", on_cpu, triangles_fit, triangles_are_faster, lstsq_triangles},
#if SHOAL_HAS_GPU
    {"thread_shared", on_gpu, bases_fit, bases_are_faster, by_bases<solve_by_bases_gpu>},
    {"stream", on_gpu, stream_fits, stream_is_faster, lstsq_stream},
    {"thread", on_gpu, thread_fits, always, lstsq_thread},
    {"team", on_gpu, team_fits, fusing_pays, lstsq_team},
#endif
    {"weighed", anywhere, is_given, has_weights, lstsq_weighed},
    {"shared", anywhere, factors_fit, is_broadcast, lstsq_shared},
    {"composite", anywhere, has_no_weights, always, lstsq_composite},
};
const MethodTable kTable("lstsq", kMethods);

double read_rcond(double given, const Batch& a) {
  if (!is_finite(given)) fail(SHOAL_INVALID_VALUE, "rcond must be finite, got %g", given);
  return read_cutoff(given, epsilon_of(a.dtype), a);
}

}  // namespace

void lstsq(Context& context, const LeastSquares& p) {
  if (p.a.count != 0) kTable.run(context, p);
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_lstsq_weighted(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                  const shoal_batch* weights, const shoal_batch* x, const shoal_batch* residuals,
                                  const shoal_batch* rank, const shoal_batch* singular_values, int32_t* info,
                                  const shoal_lstsq_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& sides, const Operand& factors,
                        const Operand& solutions, const Operand& squares, const Operand& ranks, const Operand& values) {
    const shoal_lstsq_options given = read_options(options);
    if (given.driver != SHOAL_LSTSQ_SVD && given.driver != SHOAL_LSTSQ_QR)
      fail(SHOAL_INVALID_VALUE, "driver must be SHOAL_LSTSQ_SVD or _QR, got %d", given.driver);
    const bool by_qr = given.driver == SHOAL_LSTSQ_QR;
    matrices.expect_floating();
    sides.expect(matrices.dtype, matrices.rows, sides.cols);
    factors.expect(real_dtype(matrices.dtype), matrices.rows);
    solutions.expect(matrices.dtype, matrices.cols, sides.cols);
    squares.expect(real_dtype(matrices.dtype), sides.cols);
    ranks.expect(SHOAL_INT32, 1);
    values.expect(real_dtype(matrices.dtype), by_qr ? 0 : smaller(matrices.rows, matrices.cols));
    lstsq(c, {matrices, sides, solutions, squares, ranks, by_qr ? Batch{} : Batch(values), info,
              read_rcond(given.rcond, matrices), by_qr, factors});
  };
  return call("lstsq", context,
              {input("a", a), input("b", b), optional(input("weights", weights)), output("x", x),
               optional(output("residuals", residuals)), optional(output("rank", rank)),
               optional(output("singular_values", singular_values))},
              info, body);
}

shoal_status shoal_lstsq(shoal_context* context, const shoal_batch* a, const shoal_batch* b, const shoal_batch* x,
                         const shoal_batch* residuals, const shoal_batch* rank, const shoal_batch* singular_values,
                         int32_t* info, const shoal_lstsq_options* options) {
  return shoal_lstsq_weighted(context, a, b, nullptr, x, residuals, rank, singular_values, info, options);
}
