// The tables of QR's methods, and the C entry points.
#include "ops/qr/qr.hpp"

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/qr/tall.hpp"
#include "ops/qr/tuning.hpp"
#include "shoal/qr.h"

namespace shoal::impl {
namespace {

constexpr int kMostLapackColumns = 1 << 24;  // its work space is counted in 32 bits

bool lapack_fits(Context& c, const QrProblem& p) {
  return larger(p.a.cols, p.q_cols()) <= kMostLapackColumns && qr_lapack_loads(c);
}
bool lapack_fits(Context& c, const Reflection& p) { return p.result.cols <= kMostLapackColumns && qr_lapack_loads(c); }

void qr_lanes(Context& context, const QrProblem& p) {
  const Index bytes = p.a.rows * (Index{p.a.cols} + p.q_cols()) * size_of(p.a.dtype);
  cpu::with_isa(context, p.a.count, bytes, [&]<Isa kIsa>() { qr_cpu_lanes<kIsa>(context, p); });
}

void reflect_lanes(Context& context, const Reflection& p) {
  const Index bytes = p.result.rows * (Index{p.result.cols} + p.steps()) * size_of(p.result.dtype);
  cpu::with_isa(context, p.result.count, bytes, [&]<Isa kIsa>() { reflect_cpu_lanes<kIsa>(context, p); });
}

bool has_columns(Context& /*context*/, const Reflection& p) { return bool(p.c); }

void reflect_shared_lanes(Context& context, const Reflection& p) {
  const Index bytes = p.result.rows * (Index{p.result.cols} + p.steps() + 8) * size_of(p.result.dtype);
  cpu::with_isa(context, p.result.count, bytes, [&]<Isa kIsa>() { reflect_shared_cpu_lanes<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
bool team_fits(Context& c, const QrProblem& p) { return larger(p.a.cols, p.q_cols()) <= team_columns(c, p.a); }
bool team_fits(Context& c, const Reflection& p) {
  return p.checked && larger(p.result.cols, kLeastTeamPanel) <= team_columns(c, p.result);
}
bool panels_fit(Context& c, const Reflection& p) { return team_columns(c, p.result) >= kLeastTeamPanel; }

bool strips_fit(Context& /*context*/, const QrProblem& p) {
  return p.a.rows <= largest_order(kQrStripBuckets, p.a.dtype);
}
bool strips_fit(Context& c, const Reflection& p) { return strips_fit(c, QrProblem{p.result}); }
bool cusolver_fits(Context& c, const QrProblem& p) { return cusolver_takes(c, p.a, p.steps()); }
bool cusolver_fits(Context& c, const Reflection& p) { return cusolver_takes(c, p.result, p.steps()); }

bool prefers_strips(Context& /*context*/, const QrProblem& p) { return strips_are_faster(p.a); }
bool prefers_strips(Context& c, const Reflection& p) {
  if (blocked_product_is_faster(p) && cusolver_fits(c, p)) return false;
  return strips_reflect_faster(c, p) || !panels_fit(c, p);
}
bool prefers_cusolver(Context& c, const QrProblem& p) { return cusolver_is_faster(c, p.a, p.steps()); }
bool prefers_cusolver(Context& c, const Reflection& p) {
  return blocked_product_is_faster(p) || cusolver_is_faster(c, p.result, p.steps());
}

void qr_cyclic(Context& context, const QrProblem& p) {
  with_type(p.a.dtype, [&]<class T>() { qr_cyclic_of<T>(context, p); });
}

void reflect_in_one_team(Context& context, const Reflection& p) { reflect_team(context, p, p.result.cols); }

template <auto kStep>
void checked(Context& context, const QrProblem& p) {
  qr_with_checks(context, p, kStep);
}
template <auto kStep>
void checked(Context& context, const Reflection& p) {
  reflect_with_checks(context, p, kStep);
}
#endif

constexpr Method<QrProblem> kFactorMethods[] = {
#if SHOAL_HAS_GPU
    {"tall", on_gpu, tall_fits, tall_is_faster, qr_tall},
#endif
    {"tree", anywhere, tree_fits, tree_is_faster, qr_tree},
    {"lapack", on_cpu, lapack_fits, lapack_factors_faster, qr_lapack},
    {"lanes", on_cpu, any_size, always, qr_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, fits_a_bucket<kQrThreadBuckets>, always, qr_thread},
    {"cyclic", on_gpu, fits_a_bucket<kQrCyclicBuckets>, cyclic_factors_faster, qr_cyclic},
    {"team", on_gpu, team_fits, always, qr_team},
    {"strips", on_gpu, strips_fit, prefers_strips, checked<factor_by_strips>},
    {"cusolver", on_gpu, cusolver_fits, prefers_cusolver, checked<factor_by_cusolver>},
    {"panels", on_gpu, any_size, always, checked<factor_by_panels>},
#endif
};

constexpr Method<Reflection> kReflectMethods[] = {
    {"lanes_shared", on_cpu, has_columns, shared_lanes_are_faster, reflect_shared_lanes},
    {"shared", anywhere, side_by_side_fits, sharing_is_faster, reflect_side_by_side},
    {"lapack", on_cpu, lapack_fits, lapack_reflects_faster, reflect_lapack},
    {"lanes", on_cpu, any_size, always, reflect_lanes},
#if SHOAL_HAS_GPU
    {"team", on_gpu, team_fits, always, reflect_in_one_team},
    {"strips", on_gpu, strips_fit, prefers_strips, checked<reflect_by_strips>},
    {"cusolver", on_gpu, cusolver_fits, prefers_cusolver, checked<reflect_by_cusolver>},
    {"panels", on_gpu, panels_fit, always, checked<reflect_by_panels>},
    {"block", on_gpu, any_size, always, checked<reflect_block>},
#endif
};

const MethodTable kFactorTable("qr", kFactorMethods);
const MethodTable kReflectTable("reflect", kReflectMethods);

void factor(Context& context, const QrProblem& p) {
  if (p.a.count == 0 || p.steps() == 0) return fill(context, p.q, 0, 1), clear_info(context, p.info, p.a.count);
  kFactorTable.run(context, p);
}

void expect_reflectors(const Operand& factors, const Operand& tau) {
  factors.expect_floating();
  tau.expect(factors.dtype, tau.rows);
  if (tau.rows > smaller(factors.rows, factors.cols))
    fail(SHOAL_INVALID_VALUE, "tau must have at most %d entries for %d x %d factors, got %d",
         smaller(factors.rows, factors.cols), factors.rows, factors.cols, tau.rows);
}

}  // namespace

void reflect(Context& context, Reflection p) {
  const Batch& result = p.result;
  if (result.count == 0 || result.rows == 0 || result.cols == 0) return clear_info(context, p.info, result.count);
  p.factors = p.factors.block(0, 0, result.rows, p.tau.rows);
  kReflectTable.run(context, p);
}

bool qr_prefers_lapack(Context& context, const Batch& a) { return lapack_factors_faster(context, {a}); }

bool qr_can_split_rows(Context& context, const Batch& a) { return tree_fits(context, {a}); }
bool qr_splits_rows(Context& context, const Batch& a) {
  return tree_fits(context, {a}) && tree_is_faster(context, {a});
}

void qr(Context& context, const Batch& a, const Batch& q, const Batch& r, std::int32_t* info) {
  factor(context, {a, {}, {}, q, r, info});
}

void geqrf(Context& context, const Batch& a, const Batch& factors, const Batch& tau, std::int32_t* info) {
  factor(context, {a, factors, tau, {}, {}, info});
}

void householder_product(Context& context, const Batch& factors, const Batch& tau, const Batch& q, std::int32_t* info) {
  reflect(context, {factors, tau, {}, q, info});
}

void ormqr(Context& context, const Batch& factors, const Batch& tau, const Batch& c, const Batch& result,
           std::int32_t* info, bool adjoint) {
  reflect(context, {factors, tau, c, result, info, adjoint});
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_qr(shoal_context* context, const shoal_batch* a, const shoal_batch* q, const shoal_batch* r,
                      int32_t* info, const shoal_qr_options* options) {
  return call("qr", context, {input("a", a), optional(output("q", q)), output("r", r)}, info,
              [&](Context& c, const Operand& matrices, const Operand& unitary, const Operand& triangle) {
                read_options(options);
                matrices.expect_floating();
                const int m = matrices.rows, n = matrices.cols, k = triangle.rows == m ? m : smaller(m, n);
                triangle.expect(matrices.dtype, k, n);
                unitary.expect(matrices.dtype, m, k);
                qr(c, matrices, unitary, triangle, info);
              });
}

shoal_status shoal_geqrf(shoal_context* context, const shoal_batch* a, const shoal_batch* factors,
                         const shoal_batch* tau, int32_t* info, const shoal_geqrf_options* options) {
  return call("geqrf", context, {input("a", a), output("factors", factors), output("tau", tau)}, info,
              [&](Context& c, const Operand& matrices, const Operand& packed, const Operand& scalars) {
                read_options(options);
                matrices.expect_floating();
                packed.expect(matrices.dtype, matrices.rows, matrices.cols);
                scalars.expect(matrices.dtype, smaller(matrices.rows, matrices.cols));
                geqrf(c, matrices, packed, scalars, info);
              });
}

shoal_status shoal_householder_product(shoal_context* context, const shoal_batch* factors, const shoal_batch* tau,
                                       const shoal_batch* q, int32_t* info,
                                       const shoal_householder_product_options* options) {
  return call("householder_product", context, {input("factors", factors), input("tau", tau), output("q", q)}, info,
              [&](Context& c, const Operand& packed, const Operand& scalars, const Operand& unitary) {
                read_options(options);
                expect_reflectors(packed, scalars);
                if (unitary.cols < scalars.rows || unitary.cols > packed.rows)
                  fail(SHOAL_INVALID_VALUE, "q must have from %d to %d columns, got %d", scalars.rows, packed.rows,
                       unitary.cols);
                unitary.expect(packed.dtype, packed.rows, unitary.cols);
                householder_product(c, packed, scalars, unitary, info);
              });
}

shoal_status shoal_ormqr(shoal_context* context, const shoal_batch* factors, const shoal_batch* tau,
                         const shoal_batch* c, const shoal_batch* result, int32_t* info,
                         const shoal_ormqr_options* options) {
  return call("ormqr", context, {input("factors", factors), input("tau", tau), input("c", c), output("result", result)},
              info,
              [&](Context& at, const Operand& packed, const Operand& scalars, const Operand& x, const Operand& y) {
                const shoal_ormqr_options given = read_options(options);
                const bool right = given.right != 0, adjoint = given.adjoint != 0;
                expect_reflectors(packed, scalars);
                x.expect(packed.dtype, right ? x.rows : packed.rows, right ? packed.rows : x.cols);
                y.expect(packed.dtype, x.rows, x.cols);
                // C Q = (Q^H C^H)^H
                if (right) return ormqr(at, packed, scalars, x.adjoint(), y.adjoint(), info, !adjoint);
                ormqr(at, packed, scalars, x, y, info, adjoint);
              });
}
