#include "shoal/eigh_generalized.h"

#include "core/scratch.hpp"
#include "core/way.hpp"
#include "cpu/isa.hpp"
#include "ops/cholesky/cholesky.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/pivots.hpp"
#include "ops/common/precision.hpp"
#include "ops/eigh/ways.hpp"
#include "ops/eigh_generalized/ways.hpp"

namespace shoal::impl {
namespace {

constexpr const char* kName = "eigh_generalized";

void solve(Context& context, const Pencil& p) {
  const Batch& a = p.standard.a;
#if SHOAL_HAS_GPU
  if (context.on_gpu()) {
    return with_type(a.dtype, [&]<class T>() {
      const bool lanes_fit = a.rows <= kLargestPencilLaneOrder<T> && suits_gpu_lanes(p.standard);
      // Only the team's time follows the sizes of a ragged batch.
      const bool team_is_faster = a.rows <= 64 || p.standard.sizes;
      const Way way = choose_way(
          context, kName,
          {{Way::lane, lanes_fit}, {Way::team, pencil_team_fits<T>(context, a.rows), team_is_faster}, {Way::block}});
      if (way == Way::block) return pencil_composite(context, p);
      way == Way::lane ? pencil_gpu_lanes<T>(context, p) : pencil_gpu_team<T>(context, p);
    });
  }
#endif
  if (choose_cpu_eigh_way(context, kName, p.standard) == Way::provider) return pencil_composite(context, p);
  cpu::with_isa(context, a.count, 3 * size_of(a.dtype) * a.rows * a.rows,
                [&]<Isa kIsa>() { pencil_cpu_lanes<kIsa>(context, p); });
}

void dispatch(Context& context, const Pencil& p, const Batch& sizes) {
  const Batch& a = p.standard.a;
  if (a.count == 0) return;
  if (!sizes) return eigh_generalized(context, p);
  context.on_gpu() ? eigh_ragged_on_gpu(context, p, sizes) : eigh_ragged_on_cpu(context, p, sizes);
}

}  // namespace

void eigh_generalized(Context& context, const Pencil& pencil) {
  const int n = pencil.standard.a.rows;
  if (!pencil.b || n == 0) return eigh(context, pencil.standard);
  const Batch distinct = pencil.b.distinct();
  const Index bytes = size_of(distinct.dtype) * n * n + 4;
  const bool shared = distinct.count < pencil.b.count && !pencil.standard.sizes &&
                      items_that_fit(context, distinct.count, 2 * bytes) == distinct.count;
  if (!shared) return solve(context, pencil);
  const Temporary factors(context, distinct.dtype, distinct.count, n, n),
      info(context, SHOAL_INT32, distinct.count, 1, 1);
  cholesky(context, distinct, factors, static_cast<std::int32_t*>(info.data));
  solve(context, {pencil.standard, pencil.b.repeat(factors), pencil.itype, pencil.b.repeat(info)});
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_eigh_generalized(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                    const shoal_batch* sizes, const shoal_batch* w, const shoal_batch* v, int32_t* info,
                                    const shoal_eigh_generalized_options* options) {
  const auto body = [&](Context& c, const Operand& left, const Operand& right, const Operand& orders,
                        const Operand& values, const Operand& vectors) {
    const shoal_eigh_generalized_options o = read_options(options);
    const shoal_eigh_options standard = {0, o.upper, o.precision, o.method, o.max_sweeps, o.tol, o.unsorted, o.first};
    Pencil p = {read_eigenproblem(left, values, vectors, info, standard), o.upper != 0 ? right.adjoint() : Batch(right),
                larger(o.itype, 1)};
    right.expect(left.dtype, left.rows, left.rows);
    orders.expect(SHOAL_INT32, 1);
    if (o.itype < 0 || o.itype > 3) fail(SHOAL_INVALID_VALUE, "itype must be 1, 2 or 3, got %d", o.itype);
    if (orders) check_indices(c, orders, "sizes", {0, left.rows});
    if (!widens(o.precision, left.dtype)) return dispatch(c, p, orders);
    Eigenproblem& s = p.standard;
    in_double_precision(c, {s.a, p.b, orders}, {s.w, s.v}, info, [&](std::span<const Batch> wide, std::int32_t* part) {
      s.a = wide[0], p.b = wide[1], s.w = wide[3], s.v = wide[4], s.info = part;
      dispatch(c, p, wide[2]);
    });
  };
  return call(kName, context,
              {input("a", a), optional(input("b", b)), optional(input("sizes", sizes)), output("w", w),
               optional(output("v", v))},
              info, body);
}
