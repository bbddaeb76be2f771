#include "shoal/ldl.h"

#include <cinttypes>

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/pivots.hpp"
#include "ops/ldl/tuning.hpp"

namespace shoal::impl {
namespace {

void ldl_lanes(Context& context, const LdlProblem& p) {
  const Index n = p.format.n;
  cpu::with_isa(context, p.a.count, n * (n + 7) * size_of(p.a.dtype) / 4,
                [&]<Isa kIsa>() { ldl_cpu_lanes<kIsa>(context, p); });
}

constexpr Method<LdlProblem> kMethods[] = {
    {"lapack", on_cpu, lapack_fits, lapack_is_faster, ldl_lapack},
    {"lanes", on_cpu, any_size, always, ldl_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, fits_a_bucket<kLdlThreadBuckets>, always, ldl_thread},
    {"rows", on_gpu, fits_a_bucket<kLdlRowBuckets>, rows_are_faster, ldl_rows},
    {"team", on_gpu, team_fits, always, ldl_team},
    {"cusolver", on_gpu, cusolver_fits, cusolver_is_faster, ldl_cusolver},
    {"block", on_gpu, any_size, always, ldl_block},
#endif
};
const MethodTable kTable("ldl_factor", kMethods);

void ldl_factor(Context& context, const LdlProblem& problem) {
  if (problem.a.count == 0 || problem.format.n == 0) return clear_info(context, problem.info, problem.a.count);
  kTable.run(context, problem);
}

LdlFormat read_format(const Operand& a, const Operand& pivots, const shoal_ldl_options* options) {
  const shoal_ldl_options given = read_options(options);
  a.expect_square();
  pivots.expect(SHOAL_INT32, a.rows);
  return {a.rows, given.hermitian != 0, given.upper != 0};
}

void check_host_pivots(const Context& context, const Batch& pivots, const LdlFormat& format) {
  if (context.on_gpu() || context.querying || pivots.count == 0) return;
  check_indices(context, pivots, "pivots", {1, format.n, true});
  const Batch own = pivots.distinct();
  for (Index m = 0; m < own.count; ++m) {
    const Matrix<std::int32_t> vector = own.matrix<std::int32_t>(m);
    if (const int k = format.first_bad_pivot(vector); k >= 0)
      fail(SHOAL_INVALID_VALUE,
           "pivots of the %s triangle must name no %s row, and be negative only in equal pairs, got %d at flat index "
           "%" PRId64,
           format.upper ? "upper" : "lower", format.upper ? "later" : "earlier", vector(k, 0), m * format.n + k);
  }
}

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_ldl_factor(shoal_context* context, const shoal_batch* a, const shoal_batch* ld,
                              const shoal_batch* pivots, int32_t* info, const shoal_ldl_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& factors, const Operand& steps) {
    const LdlFormat format = read_format(matrices, steps, options);
    factors.expect(matrices.dtype, format.n, format.n);
    ldl_factor(c, {matrices, factors, steps, info, format});
  };
  return call("ldl_factor", context, {input("a", a), output("ld", ld), output("pivots", pivots)}, info, body);
}

shoal_status shoal_ldl_solve(shoal_context* context, const shoal_batch* ld, const shoal_batch* pivots,
                             const shoal_batch* b, const shoal_batch* x, int32_t* info,
                             const shoal_ldl_options* options) {
  const auto body = [&](Context& c, const Operand& factors, const Operand& steps, const Operand& sides,
                        const Operand& solutions) {
    const LdlFormat format = read_format(factors, steps, options);
    sides.expect(factors.dtype, format.n, sides.cols);
    solutions.expect(factors.dtype, format.n, sides.cols);
    check_host_pivots(c, steps, format);
    const LdlSystem all = {factors, steps, format.view(sides), format.view(solutions), info, format};
    apart_from_output(c, factors, solutions, [&](Chunk part, const Batch& stored) {
      LdlSystem some = part(all);
      some.ld = format.view(stored);
      ldl_solve(c, some);
    });
  };
  return call("ldl_solve", context, {input("ld", ld), input("pivots", pivots), input("b", b), output("x", x)}, info,
              body);
}
