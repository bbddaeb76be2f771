#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/precision.hpp"
#include "ops/hermitian_functions/tuning.hpp"

namespace shoal::impl {
namespace {

void function_lanes(Context& context, const MatrixFunction& p) {
  const Batch& a = p.spectrum.a;
  cpu::with_isa(context, a.count, 2 * a.bytes_each(), [&]<Isa kIsa>() { function_cpu_lanes<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
bool thread_fits(Context& context, const MatrixFunction& p) {
  return fits_a_bucket<kFunctionThreadBuckets>(context, p.spectrum);
}
#endif

constexpr Method<MatrixFunction> kMethods[] = {
    {"lanes", on_cpu, any_size, lanes_are_faster, function_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, thread_fits, always, function_thread},
    {"team", on_gpu, team_fits, team_is_faster, function_team},
#endif
    {"composite", anywhere, any_size, always, function_composite},
};
const MethodTable kTable("hermitian_function", kMethods);

// The function, or its derivative if there is a direction.
void compute(Context& context, const MatrixFunction& p, const Batch& direction) {
  const Batch& a = p.spectrum.a;
  if (a.count == 0 || a.rows == 0) return clear_info(context, p.spectrum.info, a.count);
  direction ? function_derivative(context, p, direction) : kTable.run(context, p);
}

ScalarFunction read_function(const shoal_hermitian_function_options& o) {
  if (o.function < SHOAL_FUNCTION_SQRT || o.function > SHOAL_FUNCTION_POWER)
    fail(SHOAL_INVALID_VALUE, "function must be one of SHOAL_FUNCTION_*, got %d", o.function);
  if (!is_finite(o.power)) fail(SHOAL_INVALID_VALUE, "the power must be finite, got %g", o.power);
  if (o.use_floor != 0 && !(o.floor < kInfinity<double>))
    fail(SHOAL_INVALID_VALUE, "floor must be a number below infinity, got %g", o.floor);
  const bool power = o.function == SHOAL_FUNCTION_POWER, exponential = o.function == SHOAL_FUNCTION_EXP;
  return {o.function, o.power, o.use_floor != 0 ? o.floor : -kInfinity<double>,
          exponential || (power && o.power == std::floor(o.power)),
          exponential || o.function == SHOAL_FUNCTION_SQRT || (power && o.power >= 0)};
}

// Rounding the entries of a semidefinite matrix to their type moves an eigenvalue by up to sqrt(n) eps / 2 of the norm,
// however precisely it is then solved, and the solver adds up to 10 eps even at the smallest orders. Where negative
// eigenvalues are in the domain, only the solver's precision counts.
ScalarFunction with_slack(ScalarFunction f, const Batch& a, bool widened) {
  const bool single = real_dtype(a.dtype) == SHOAL_FLOAT32 && !(widened && f.allows_negative);
  f.slack = (f.allows_negative ? a.rows : a.rows + 16.0) * (single ? kEps<float> : kEps<double>);
  f.least_normal = single ? kSmallestNormal<float> : kSmallestNormal<double>;
  return f;
}

void check_and_compute(Context& context, const Operand& a, const Operand& direction, const Operand& result,
                       std::int32_t* info, const shoal_hermitian_function_options& options) {
  a.expect_square();
  direction.expect(a.dtype, a.rows, a.rows);
  result.expect(a.dtype, a.rows, a.rows);
  const ScalarFunction f = with_slack(read_function(options), a, widens(options.precision, a.dtype));
  const Batch lower = options.upper != 0 ? a.adjoint() : Batch(a);
  if (!widens(options.precision, a.dtype)) return compute(context, {{lower, {}, result, info}, f}, direction);
  in_double_precision(context, {lower, direction}, {result}, info,
                      [&](std::span<const Batch> wide, std::int32_t* part) {
                        compute(context, {{wide[0], {}, wide[2], part}, f}, wide[1]);
                      });
}

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_hermitian_function(shoal_context* context, const shoal_batch* a, const shoal_batch* result,
                                      int32_t* info, const shoal_hermitian_function_options* options) {
  return call("hermitian_function", context, {input("a", a), output("result", result)}, info,
              [&](Context& c, const Operand& from, const Operand& to) {
                check_and_compute(c, from, {}, to, info, read_options(options));
              });
}

shoal_status shoal_hermitian_function_derivative(shoal_context* context, const shoal_batch* a,
                                                 const shoal_batch* direction, const shoal_batch* result, int32_t* info,
                                                 const shoal_hermitian_function_options* options) {
  return call("hermitian_function_derivative", context,
              {input("a", a), input("direction", direction), output("result", result)}, info,
              [&](Context& c, const Operand& at, const Operand& along, const Operand& to) {
                check_and_compute(c, at, along, to, info, read_options(options));
              });
}
