#include "ops/eigh/eigh.hpp"

#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/precision.hpp"
#include "ops/eigh/tuning.hpp"

#if SHOAL_HAS_GPU
#include "ops/eigh/block_tuning.hpp"
#endif

namespace shoal::impl {
namespace {

void eigh_lanes(Context& context, const Eigenproblem& p) {
  cpu::with_isa(context, p.a.count, 2 * p.a.bytes_each(), [&]<Isa kIsa>() { eigh_cpu_lanes<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
bool thread_fits(Context& context, const Eigenproblem& p) {
  return p.suits_a_thread() && fits_a_bucket<kEighThreadBuckets>(context, p);
}
bool thread_ql_fits(Context& /*context*/, const Eigenproblem& p) {
  return !p.jacobi() && !p.sizes && bucket_for(kEighThreadQlBuckets, p.a.dtype, p.a.rows).order == p.a.rows;
}
void eigh_rows(Context& context, const Eigenproblem& p) {
  with_type(p.a.dtype, [&]<class T>() { launch_rows<T>(context, p, false); });
}
bool rows_fit(Context& context, const Eigenproblem& p) {
  return !p.jacobi() && fits_a_bucket<kEighRowsBuckets>(context, p);
}
bool block_fits(Context& /*context*/, const Eigenproblem& p) { return !p.jacobi(); }
bool jacobi_fits(Context& /*context*/, const Eigenproblem& p) { return p.iteration.method != SHOAL_METHOD_TRIDIAGONAL; }
bool jacobi_rows_fit(Context& context, const Eigenproblem& p) {
  return jacobi_fits(context, p) && fits_a_bucket<kEighJacobiBuckets>(context, p);
}
#endif

constexpr Method<Eigenproblem> kMethods[] = {
    {"lapack", on_cpu, lapack_fits, lapack_is_faster, eigh_lapack},
    {"lanes", on_cpu, any_size, always, eigh_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, thread_fits, thread_is_faster, eigh_thread},
    {"thread_ql", on_gpu, thread_ql_fits, thread_ql_is_faster, eigh_thread_ql},
    {"rows", on_gpu, rows_fit, rows_are_faster, eigh_rows},
    {"team", on_gpu, team_fits, team_is_faster, eigh_team},
    {"staged", on_gpu, staged_fits, always, eigh_staged},
    {"cusolver_batched", on_gpu, cusolver_batched_fits, cusolver_is_faster, eigh_cusolver_batched},
    {"cusolver", on_gpu, cusolver_fits, cusolver_is_faster, eigh_cusolver},
#ifndef SHOAL_GPU_HIP
    {"spread", on_gpu, spread_fits, spread_is_faster, eigh_spread},
#endif
    {"panels", on_gpu, panels_fit, panels_are_faster, eigh_panels},
    {"block", on_gpu, block_fits, always, eigh_block},
    {"jacobi_rows", on_gpu, jacobi_rows_fit, always, eigh_jacobi_rows},
    {"jacobi", on_gpu, jacobi_fits, always, eigh_jacobi},
#endif
};
const MethodTable kTable("eigh", kMethods);

}  // namespace

#if SHOAL_HAS_GPU
void solve_deferred(Context& context, const Eigenproblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { launch_rows<T>(context, problem, true); });
}
#endif

void eigh(Context& context, const Eigenproblem& problem) {
  if (problem.a.count == 0 || problem.a.rows == 0) return clear_info(context, problem.info, problem.a.count);
  kTable.run(context, problem);
}

bool eigh_takes_lapack(Context& context, const Eigenproblem& problem, Index count) {
  return lapack_is_faster(context, problem.slice(0, count)) && lapack_fits(context, problem);
}

Eigenproblem read_eigenproblem(const Operand& a, const Operand& w, const Operand& v, std::int32_t* info,
                               const shoal_eigh_options& options) {
  a.expect_square();
  const int n = a.rows, first = options.first;
  if (first < 0 || first > n) fail(SHOAL_INVALID_VALUE, "first must be from 0 to %d, got %d", n, first);
  w.expect(real_dtype(a.dtype), smaller(w.rows, n - first));
  v.expect(a.dtype, n, w.rows);
  const bool sort = options.unsorted == 0;
  if (!sort && w.rows != n) fail(SHOAL_INVALID_VALUE, "a subset of the eigenvalues needs them sorted");
  const Iteration iteration =
      read_iteration({options.method, options.tol, options.max_sweeps}, SHOAL_METHOD_TRIDIAGONAL, !sort);
  return {options.upper != 0 ? a.adjoint() : Batch(a), w, v, info, first, iteration, sort};
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_eigh(shoal_context* context, const shoal_batch* a, const shoal_batch* w, const shoal_batch* v,
                        int32_t* info, const shoal_eigh_options* options) {
  return call("eigh", context, {input("a", a), output("w", w), optional(output("v", v))}, info,
              [&](Context& c, const Operand& matrices, const Operand& values, const Operand& vectors) {
                const shoal_eigh_options given = read_options(options);
                Eigenproblem p = read_eigenproblem(matrices, values, vectors, info, given);
                if (!widens(given.precision, p.a.dtype)) return eigh(c, p);
                in_double_precision(c, {p.a}, {p.w, p.v}, info, [&](std::span<const Batch> wide, std::int32_t* part) {
                  p.a = wide[0], p.w = wide[1], p.v = wide[2], p.info = part;
                  eigh(c, p);
                });
              });
}
