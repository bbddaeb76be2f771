#include "ops/eigh/eigh.hpp"

#include "core/scratch.hpp"
#include "core/way.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/precision.hpp"
#include "ops/eigh/ways.hpp"

namespace shoal::impl {
namespace {

#if SHOAL_HAS_GPU
template <class T>
void eigh_on_gpu(Context& context, const Eigenproblem& p) {
  const int n = p.a.rows;
  const bool lanes_fit = n <= kLargestLaneOrder<T> && suits_gpu_lanes(p);
  // A block has one multiprocessor, and scratch for five copies of its matrix. cuSOLVER spreads a matrix over the card,
  // which is faster unless the blocks at work outnumber the matrix's mebibytes (H200).
  const Index bytes = smaller(Index{n} * n, Index{1} << 40) * Index{sizeof(T)};
  const bool cusolver_is_faster = items_that_fit(context, p.a.count, 5 * bytes) <= bytes >> 20;
  // It loses small eigenvalues, and beyond QL's orders only our bisection finds them.
  const bool cusolver_fits =
      !p.jacobi() && !p.sizes && (p.v || n <= kLargestGradedEighOrder || n > kLargestGradedEigvalshOrder);
  const Way way = choose_way(context, "eigh",
                             {{Way::lane, lanes_fit, p.jacobi() || n <= kLargestFastJacobiOrder<T>},
                              {Way::team, !p.jacobi() && eigh_team_fits<T>(context, n)},
                              {Way::provider, cusolver_fits, cusolver_is_faster, eigh_cusolver_available},
                              {Way::block}});
  switch (way) {
    case Way::lane: return eigh_gpu_lanes<T>(context, p);
    case Way::team: return eigh_gpu_team<T>(context, p);
    case Way::provider: return eigh_cusolver<T>(context, p);
    default: return p.jacobi() ? eigh_gpu_block_jacobi<T>(context, p) : eigh_gpu_block<T>(context, p);
  }
}
#endif

}  // namespace

Way choose_cpu_eigh_way(Context& context, const char* operation, const Eigenproblem& p) {
  constexpr int kLargestLapackOrder = 32'000;  // its work space is counted in 32 bits
  const bool lapack_fits = !p.jacobi() && p.a.rows <= kLargestLapackOrder,
             faster = eigh_lapack_is_faster(p.a.dtype, p.a.rows, p.a.count);
  return choose_way(context, operation, {{Way::provider, lapack_fits, faster, eigh_lapack_available}, {Way::lane}});
}

void eigh(Context& context, const Eigenproblem& problem) {
  if (problem.a.count == 0 || problem.a.rows == 0) return clear_info(context, problem.info, problem.a.count);
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return with_type(problem.a.dtype, [&]<class T>() { eigh_on_gpu<T>(context, problem); });
#endif
  if (choose_cpu_eigh_way(context, "eigh", problem) == Way::provider) return eigh_lapack(context, problem);
  const Batch& a = problem.a;
  cpu::with_isa(context, a.count, 2 * size_of(a.dtype) * a.rows * a.rows,
                [&]<Isa kIsa>() { eigh_cpu_lanes<kIsa>(context, problem); });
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
