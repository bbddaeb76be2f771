#include "shoal/eig.h"

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/eig/tuning.hpp"

namespace shoal::impl::eig {
namespace {

void in_lanes(Context& context, const Problem& p) {
  cpu::with_isa(context, p.a.count, 2 * p.a.bytes_each(), [&]<Isa kIsa>() { in_cpu_lanes<kIsa>(context, p); });
}

constexpr Method<Problem> kMethods[] = {
    {"lapack", on_cpu, lapack_fits, lapack_is_faster, by_lapack},
    {"lanes", on_cpu, any_size, always, in_lanes},
#if SHOAL_HAS_GPU
    {"team", on_gpu, team_fits, team_is_faster, by_teams},
    {"cusolver", on_gpu, cusolver_fits, cusolver_is_faster, by_cusolver},
    {"block", on_gpu, any_size, always, by_blocks},
#endif
};
const MethodTable kTable("eig", kMethods);

void run(Context& context, const Problem& problem) {
  if (problem.a.count == 0 || problem.a.rows == 0) return clear_info(context, problem.info, problem.a.count);
  kTable.run(context, problem);
}

constexpr shoal_dtype complex_dtype(shoal_dtype dtype) { return is_single(dtype) ? SHOAL_COMPLEX64 : SHOAL_COMPLEX128; }

}  // namespace
}  // namespace shoal::impl::eig

using namespace shoal::impl;

shoal_status shoal_eig(shoal_context* context, const shoal_batch* a, const shoal_batch* w, const shoal_batch* v,
                       int32_t* info, const shoal_eig_options* options) {
  return call("eig", context, {input("a", a), output("w", w), optional(output("v", v))}, info,
              [&](Context& c, const Operand& matrices, const Operand& values, const Operand& vectors) {
                read_options(options);
                matrices.expect_square();
                const int n = matrices.rows;
                values.expect(eig::complex_dtype(matrices.dtype), n);
                vectors.expect(values.dtype, n, n);
                eig::run(c, {matrices, values, vectors, {}, {}, info});
              });
}

shoal_status shoal_schur(shoal_context* context, const shoal_batch* a, const shoal_batch* t, const shoal_batch* z,
                         int32_t* info, const shoal_schur_options* options) {
  return call("schur", context, {input("a", a), output("t", t), output("z", z)}, info,
              [&](Context& c, const Operand& matrices, const Operand& form, const Operand& basis) {
                read_options(options);
                matrices.expect_square();
                const int n = matrices.rows;
                form.expect(is_complex(form.dtype) ? eig::complex_dtype(matrices.dtype) : matrices.dtype, n, n);
                basis.expect(form.dtype, n, n);
                const bool converts = form.dtype != matrices.dtype;
                if (converts) copy(c, matrices, form);
                eig::run(c, {converts ? form : matrices, {}, {}, form, basis, info});
              });
}
