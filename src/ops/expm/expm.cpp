// The table of the exponential's methods, and the C entry points.
#include "shoal/expm.h"

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/expm/tuning.hpp"

namespace shoal::impl {
namespace {

void expm_lanes(Context& context, const Exponential& p) {
  cpu::with_isa(context, p.a.count, 6 * p.a.bytes_each(), [&]<Isa kIsa>() { expm_cpu_lanes<kIsa>(context, p); });
}

constexpr Method<Exponential> kMethods[] = {
    {"blas", on_cpu, expm_blas_loads, expm_blas_is_faster, expm_blas},
    {"lanes", on_cpu, any_size, always, expm_lanes},
#if SHOAL_HAS_GPU
    {"team", on_gpu, expm_team_fits, always, expm_team},
    {"spread", on_gpu, any_size, expm_spread_is_faster, expm_spread},
    {"block", on_gpu, any_size, always, expm_block},
#endif
};
const MethodTable kTable("expm", kMethods);

void check_and_compute(Context& context, const Operand& a, const Operand& direction, const Operand& result,
                       std::int32_t* info) {
  a.expect_square();
  direction.expect(a.dtype, a.rows, a.rows), result.expect(a.dtype, a.rows, a.rows);
  if (a.count == 0 || a.rows == 0) return clear_info(context, info, a.count);
  direction ? expm_derivative(context, {a, result, info}, direction) : expm(context, {a, result, info});
}

}  // namespace

void expm(Context& context, const Exponential& p) { kTable.run(context, p); }

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_expm(shoal_context* context, const shoal_batch* a, const shoal_batch* result, int32_t* info,
                        const shoal_expm_options* options) {
  return call("expm", context, {input("a", a), output("result", result)}, info,
              [&](Context& c, const Operand& from, const Operand& to) {
                read_options(options);
                check_and_compute(c, from, {}, to, info);
              });
}

shoal_status shoal_expm_derivative(shoal_context* context, const shoal_batch* a, const shoal_batch* direction,
                                   const shoal_batch* result, int32_t* info, const shoal_expm_options* options) {
  return call("expm_derivative", context, {input("a", a), input("direction", direction), output("result", result)},
              info, [&](Context& c, const auto&... operands) {
                read_options(options);
                check_and_compute(c, operands..., info);
              });
}
