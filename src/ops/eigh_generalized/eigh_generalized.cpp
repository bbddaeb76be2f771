#include "shoal/eigh_generalized.h"

#include <utility>

#include "core/method.hpp"
#include "core/scratch.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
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

void solve(Context& context, const Pencil& p, const Batch& sizes) {
  if (p.standard.a.count != 0) sizes ? eigh_ragged(context, p, sizes) : eigh_generalized(context, p);
}

// A prepared factor is in double precision already.
void solve_widened(Context& context, const Pencil& whole, const Batch& sizes) {
  const Eigenproblem& s = whole.standard;
  const Batch b = whole.factor_info ? Batch{} : whole.b;
  in_double_precision(context, {s.a, b, sizes}, {s.w, s.v}, s.info,
                      [&](std::span<const Batch> wide, std::int32_t* info) {
                        Pencil p = whole.slice(info - s.info, wide[0].count);
                        p.standard.a = wide[0], p.standard.w = wide[3], p.standard.v = wide[4];
                        if (b) p.b = wide[1];
                        solve(context, p, wide[2]);
                      });
}

// Whether the batch repeats its b, and there is room for a factor of each distinct one.
bool shares_b(const Context& context, const Batch& b, shoal_dtype dtype) {
  if (!b || b.rows == 0 || b.count == 0) return false;
  const Index count = b.distinct().count, bytes = Room{dtype, b.rows, b.rows}.bytes() + kOneInteger.bytes();
  return count < b.count && items_that_fit(context, count, 2 * bytes) == count;
}

shoal_status check_and_solve(const char* name, shoal_context* context, const shoal_batch* a, Argument b, bool factored,
                             const shoal_batch* sizes, const shoal_batch* w, const shoal_batch* v, std::int32_t* info,
                             const shoal_eigh_generalized_options* options) {
  const auto body = [&](Context& c, const Operand& left, const Operand& right, const Operand& orders,
                        const Operand& values, const Operand& vectors) {
    const shoal_eigh_generalized_options o = read_options(options);
    const shoal_eigh_options standard = {0, o.upper, o.precision, o.method, o.max_sweeps, o.tol, o.unsorted, o.first};
    const Pencil pencil = {read_eigenproblem(left, values, vectors, info, standard),
                           o.upper != 0 ? right.adjoint() : Batch(right), larger(o.itype, 1), factored};
    right.expect(left.dtype, left.rows, left.rows);
    orders.expect(SHOAL_INT32, 1);
    if (o.itype < 0 || o.itype > 3) fail(SHOAL_INVALID_VALUE, "itype must be 1, 2 or 3, got %d", o.itype);
    if (orders) check_indices(c, orders, "sizes", {0, left.rows});
    const bool widened = widens(o.precision, left.dtype);
    const shoal_dtype dtype = widened ? double_dtype(left.dtype) : left.dtype;
    const auto finish = [&](const Pencil& p, const Batch& n) { widened ? solve_widened(c, p, n) : solve(c, p, n); };
    if (!shares_b(c, pencil.b, dtype) || (orders && !c.on_gpu())) return finish(pencil, orders);
    if (orders) return with_shared_leading_factors(c, pencil, orders, dtype, finish);
    with_shared_factors(c, pencil, dtype, [&](const Pencil& p) { finish(p, {}); });
  };
  return call(name, context,
              {input("a", a), b, optional(input("sizes", sizes)), output("w", w), optional(output("v", v))}, info,
              body);
}

}  // namespace

void with_shared_factors(Context& context, const Pencil& p, shoal_dtype dtype,
                         const std::function<void(const Pencil&)>& solve) {
  Batch own = p.b.distinct();
  const Temporary factors(context, own.count, {dtype, own.rows, own.rows}), info(context, own.count, kOneInteger);
  if (own.dtype != dtype) copy(context, std::exchange(own, factors), factors, Part::lower);
  prepare_factor(context, {{.a = own, .w = {}, .v = {}, .info = nullptr}, own, p.itype, p.factored}, factors,
                 info.elements());
  solve({p.standard, p.b.repeat(factors), p.itype, true, p.b.repeat(info)});
}

void eigh_generalized(Context& context, const Pencil& pencil) {
  if (!pencil.b || pencil.b.rows == 0) return eigh(context, pencil.standard);
  kTable.run(context, pencil);
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_eigh_generalized(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                    const shoal_batch* sizes, const shoal_batch* w, const shoal_batch* v, int32_t* info,
                                    const shoal_eigh_generalized_options* options) {
  return check_and_solve("eigh_generalized", context, a, optional(input("b", b)), false, sizes, w, v, info, options);
}

shoal_status shoal_eigh_factored(shoal_context* context, const shoal_batch* a, const shoal_batch* b_factor,
                                 const shoal_batch* sizes, const shoal_batch* w, const shoal_batch* v, int32_t* info,
                                 const shoal_eigh_generalized_options* options) {
  return check_and_solve("eigh_factored", context, a, input("b_factor", b_factor), true, sizes, w, v, info, options);
}
