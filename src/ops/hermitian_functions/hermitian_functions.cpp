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
    {"tensor", on_gpu, any_size, tensor_is_faster, function_tensor},
#endif
    {"composite", anywhere, any_size, always, function_composite},
};
const MethodTable kTable("hermitian_function", kMethods);

// The function, or its derivative if there is a direction.
void compute(Context& context, const MatrixFunction& p, const Batch& direction, bool adjoint) {
  const Batch& a = p.spectrum.a;
  if (a.count == 0 || a.rows == 0) return clear_info(context, p.spectrum.info, a.count);
  direction ? function_derivative(context, p, direction, adjoint) : kTable.run(context, p);
}

template <class R>
Margin margin(double epsilons) {
  return {epsilons * kEps<R>, kSmallestNormal<R>};
}

Functions read_functions(const shoal_hermitian_function_options& o, const Batch& a, const Batch& floors,
                         const Batch& powers) {
  if (o.function < SHOAL_FUNCTION_SQRT || o.function > SHOAL_FUNCTION_POWER)
    fail(SHOAL_INVALID_VALUE, "function must be one of SHOAL_FUNCTION_*, got %d", o.function);
  if (!powers && !is_finite(o.power)) fail(SHOAL_INVALID_VALUE, "the power must be finite, got %g", o.power);
  const bool one_floor = o.use_floor != 0 && !floors, relative = o.relative_floor != 0 && (one_floor || floors);
  if (one_floor && relative && !is_finite(o.floor))
    fail(SHOAL_INVALID_VALUE, "relative_floor must be finite, got %g", o.floor);
  if (one_floor && !(o.floor < kInfinity<double>))
    fail(SHOAL_INVALID_VALUE, "floor must be a number below infinity, got %g", o.floor);

  // Rounding the entries of a semidefinite matrix to their type moves an eigenvalue by up to sqrt(n) eps / 2 of the
  // norm, however precisely it is then solved, and the solver adds up to 10 eps even at the smallest orders. Where
  // negative eigenvalues are in the domain, only the solver's precision counts.
  const bool single = is_single(a.dtype), solved_in_single = single && !widens(o.precision, a.dtype);
  Functions f = {{o.function, 0, one_floor ? o.floor : -kInfinity<double>, relative},
                 solved_in_single ? margin<float>(a.rows) : margin<double>(a.rows),
                 single ? margin<float>(a.rows + 16.0) : margin<double>(a.rows + 16.0),
                 floors,
                 powers};
  f.common = f.with_power(o.power);
  return f;
}

void check_and_compute(Context& context, const Operand& a, const Operand& floors, const Operand& powers,
                       const Operand& direction, const Operand& result, std::int32_t* info,
                       const shoal_hermitian_function_options& options) {
  a.expect_square();
  floors.expect(real_dtype(a.dtype), 1), powers.expect(real_dtype(a.dtype), 1);
  direction.expect(a.dtype, a.rows, a.rows), result.expect(a.dtype, a.rows, a.rows);
  Functions f = read_functions(options, a, floors, options.function == SHOAL_FUNCTION_POWER ? powers : Operand{});
  const Batch lower = options.upper != 0 ? a.adjoint() : Batch(a);
  const bool adjoint = options.adjoint != 0;
  if (!widens(options.precision, a.dtype)) return compute(context, {{lower, {}, result, info}, f}, direction, adjoint);
  in_double_precision(context, {lower, floors, f.powers, direction}, {result}, info,
                      [&](std::span<const Batch> wide, std::int32_t* part) {
                        f.floors = wide[1], f.powers = wide[2];
                        compute(context, {{wide[0], {}, wide[4], part}, f}, wide[3], adjoint);
                      });
}

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_hermitian_function_each(shoal_context* context, const shoal_batch* a, const shoal_batch* floor,
                                           const shoal_batch* power, const shoal_batch* result, int32_t* info,
                                           const shoal_hermitian_function_options* options) {
  return call(
      "hermitian_function", context,
      {input("a", a), optional(input("floor", floor)), optional(input("power", power)), output("result", result)}, info,
      [&](Context& c, const Operand& from, const Operand& floors, const Operand& powers, const Operand& to) {
        check_and_compute(c, from, floors, powers, {}, to, info, read_options(options));
      });
}

shoal_status shoal_hermitian_function_each_derivative(shoal_context* context, const shoal_batch* a,
                                                      const shoal_batch* floor, const shoal_batch* power,
                                                      const shoal_batch* direction, const shoal_batch* result,
                                                      int32_t* info, const shoal_hermitian_function_options* options) {
  return call("hermitian_function_derivative", context,
              {input("a", a), optional(input("floor", floor)), optional(input("power", power)),
               input("direction", direction), output("result", result)},
              info, [&](Context& c, const auto&... operands) {
                check_and_compute(c, operands..., info, read_options(options));
              });
}

shoal_status shoal_hermitian_function(shoal_context* context, const shoal_batch* a, const shoal_batch* result,
                                      int32_t* info, const shoal_hermitian_function_options* options) {
  return shoal_hermitian_function_each(context, a, nullptr, nullptr, result, info, options);
}

shoal_status shoal_hermitian_function_derivative(shoal_context* context, const shoal_batch* a,
                                                 const shoal_batch* direction, const shoal_batch* result, int32_t* info,
                                                 const shoal_hermitian_function_options* options) {
  return shoal_hermitian_function_each_derivative(context, a, nullptr, nullptr, direction, result, info, options);
}
