#include "shoal/eigh_generalized.h"

#include "core/method.hpp"
#include "core/scratch.hpp"
#include "cpu/isa.hpp"
#include "ops/cholesky/cholesky.hpp"
#include "ops/common/pivots.hpp"
#include "ops/common/precision.hpp"
#include "ops/eigh_generalized/tuning.hpp"

namespace shoal::impl {
namespace {

void pencil_lanes(Context& context, const Pencil& p) {
  cpu::with_isa(context, p.b.count, 3 * p.b.bytes_each(), [&]<Isa kIsa>() { pencil_cpu_lanes<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
bool thread_fits(Context& context, const Pencil& p) {
  return p.standard.suits_a_thread() && fits_a_bucket<kPencilThreadBuckets>(context, p.standard);
}
#endif

constexpr Method<Pencil> kMethods[] = {
    {"lanes", on_cpu, any_size, lanes_are_faster, pencil_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, thread_fits, always, pencil_thread},
    {"team", on_gpu, team_fits, team_is_faster, pencil_team},
#endif
    {"composite", anywhere, any_size, always, pencil_composite},
};
const MethodTable kTable("eigh_generalized", kMethods);

void dispatch(Context& context, const Pencil& p, const Batch& sizes) {
  const Batch& a = p.standard.a;
  if (a.count == 0) return;
  if (!sizes) return eigh_generalized(context, p);
  eigh_ragged(context, p, sizes);
}

}  // namespace

void eigh_generalized(Context& context, const Pencil& pencil) {
  const int n = pencil.standard.a.rows;
  if (!pencil.b || n == 0) return eigh(context, pencil.standard);
  const Batch distinct = pencil.b.distinct();
  const Index bytes = distinct.bytes_each() + 4;
  const bool shared = distinct.count < pencil.b.count && !pencil.standard.sizes &&
                      items_that_fit(context, distinct.count, 2 * bytes) == distinct.count;
  if (!shared) return kTable.run(context, pencil);
  const Temporary factors(context, distinct.count, {distinct.dtype, n, n}), info(context, distinct.count, kOneInteger);
  cholesky(context, distinct, factors, info.elements());
  kTable.run(context, {pencil.standard, pencil.b.repeat(factors), pencil.itype, pencil.b.repeat(info)});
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
  return call("eigh_generalized", context,
              {input("a", a), optional(input("b", b)), optional(input("sizes", sizes)), output("w", w),
               optional(output("v", v))},
              info, body);
}
