// The C entry points of the gradients, and the table of Cholesky's.
#include "shoal/gradients.h"

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/gradients/tuning.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {
namespace {

void in_lanes(Context& context, const CholeskyGradient& p) {
  cpu::with_isa(context, p.a.count, p.a.bytes_each(),
                [&]<Isa kIsa>() { cholesky_gradient_cpu_lanes<kIsa>(context, p); });
}

void in_steps(Context& context, const CholeskyGradient& p) {
  const Room square = {p.a.dtype, p.a.rows, p.a.rows};
  const auto step = [&](Chunk part, const Batch& factor, const Batch& x, const Batch& y) {
    copy(context, part(p.a), factor, Part::lower, true);
    copy(context, part(p.g), x, Part::lower, true);
    multiply(context, factor.adjoint(), x, y, 0.5);
    complete_hermitian(context, y, y, nullptr);
    solve_triangular(context, factor.adjoint(), y, y, nullptr, Part::upper);
    solve_triangular(context, factor.adjoint(), y.adjoint(), x, nullptr, Part::upper);
    complete_hermitian(context, x, part(p.gradient), nullptr);
  };
  with_temporaries(context, p.a.count, {square, square, square}, step);
}

constexpr Method<CholeskyGradient> kMethods[] = {
    {"lanes", on_cpu, any_size, lanes_are_faster, in_lanes},
#if SHOAL_HAS_GPU
    {"team", on_gpu, fits_a_bucket<kCholeskyGradientBuckets>, always, cholesky_gradient_team},
#endif
    {"composite", anywhere, any_size, always, in_steps},
};
const MethodTable kTable("cholesky_gradient", kMethods);

// Checks that all are like the square `first`, and returns whether they have any entries.
bool begin(Context& context, std::int32_t* info, const Operand& first, const auto&... others) {
  first.expect_square();
  (others.expect(first.dtype, first.rows, first.rows), ...);
  if (info != nullptr) clear_info(context, info, first.count);
  return first.count != 0 && first.rows != 0;
}

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_cholesky_gradient(shoal_context* context, const shoal_batch* factor, const shoal_batch* g,
                                     const shoal_batch* gradient, int32_t* info,
                                     const shoal_gradient_options* options) {
  const auto body = [&](Context& c, const Operand& factors, const Operand& cotangents, const Operand& gradients) {
    const bool upper = read_options(options).upper != 0;
    const auto view = [&](const Batch& x) { return upper ? x.transposed() : x; };
    if (begin(c, info, factors, cotangents, gradients))
      kTable.run(c, {view(factors), view(cotangents), view(gradients)});
  };
  return call("cholesky_gradient", context, {input("factor", factor), input("g", g), output("gradient", gradient)},
              info, body, InfoIs::optional);
}

shoal_status shoal_solve_triangular_gradient(shoal_context* context, const shoal_batch* a, const shoal_batch* x,
                                             const shoal_batch* g, const shoal_batch* of_a, const shoal_batch* of_b,
                                             int32_t* info, const shoal_gradient_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& solutions, const Operand& cotangents,
                        const Operand& to_a, const Operand& y) {
    const shoal_gradient_options given = read_options(options);
    const bool upper = given.upper != 0, unit = given.unit_diagonal != 0;
    matrices.expect_square();
    for (const Operand* sides : {&solutions, &cotangents, &y})
      sides->expect(matrices.dtype, matrices.rows, solutions.cols);
    if (y.data != nullptr && (y.data == matrices.data || y.data == solutions.data || to_a.data == solutions.data ||
                              to_a.data == matrices.data))
      fail(SHOAL_INVALID_VALUE, "of_a and of_b must not be in the place of a or x");
    if (!begin(c, info, matrices, to_a)) return;
    solve_triangular(c, matrices.adjoint(), cotangents, y, nullptr, upper ? Part::lower : Part::upper, unit);
    upper ? lower_product(c, solutions, y, to_a.adjoint(), unit) : lower_product(c, y, solutions, to_a, unit);
  };
  return call("solve_triangular_gradient", context,
              {input("a", a), input("x", x), input("g", g), output("of_a", of_a), output("of_b", of_b)}, info, body,
              InfoIs::optional);
}

shoal_status shoal_rotation_gradient(shoal_context* context, const shoal_batch* a, const shoal_batch* u,
                                     const shoal_batch* g, const shoal_batch* gradient, int32_t* info,
                                     const shoal_gradient_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& rotations, const Operand& cotangents,
                        const Operand& gradients) {
    read_options(options);
    if (is_complex(matrices.dtype)) fail(SHOAL_INVALID_TYPE, "a must be real, got %s", name_of(matrices.dtype));
    if (matrices.rows > kLargestRotation)
      fail(SHOAL_INVALID_VALUE, "a must have at most %d rows, got %d", kLargestRotation, matrices.rows);
    if (begin(c, info, matrices, rotations, cotangents, gradients))
      rotation_gradient(c, matrices, rotations, cotangents, gradients);
  };
  return call("rotation_gradient", context, {input("a", a), input("u", u), input("g", g), output("gradient", gradient)},
              info, body, InfoIs::optional);
}

shoal_status shoal_check_ties(shoal_context* context, const shoal_batch* of_vectors, const shoal_batch* of_others,
                              const shoal_batch* values, const shoal_batch* tied, const shoal_batch* g,
                              const shoal_batch* term, int32_t* info, const shoal_gradient_options* options) {
  const auto body = [&](Context& c, const Operand& first, const Operand& second, const Operand& spectra,
                        const Operand& marks, const Operand& cotangents, const Operand& terms) {
    const bool singular = read_options(options).singular != 0;
    first.expect_floating();
    second.expect(first.dtype, second.rows, second.cols);
    for (const Operand* x : {&spectra, &marks, &cotangents}) x->expect(real_dtype(first.dtype), spectra.rows);
    terms.expect(spectra.dtype, 1);
    if (info != nullptr) clear_info(c, info, first.count);
    check_ties(c, {first, second, spectra, marks, cotangents, terms, singular});
  };
  return call("check_ties", context,
              {input("of_vectors", of_vectors), optional(input("of_others", of_others)), input("values", values),
               input("tied", tied), input("g", g), output("term", term)},
              info, body, InfoIs::optional);
}
