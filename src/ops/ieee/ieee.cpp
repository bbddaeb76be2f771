#include "shoal/ieee.h"

#include "core/call.hpp"
#include "ops/cholesky/cholesky.hpp"
#include "ops/common/chunks.hpp"
#include "ops/ieee/textbook.hpp"
#include "ops/lu/lu.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {
namespace {

// Runs the entry `first`, which checks the arguments, and then body(context, operands...).
template <std::size_t N>
shoal_status in_two_passes(const char* name, shoal_context* context, const Argument (&arguments)[N], std::int32_t* info,
                           auto first, auto body) {
  shoal_status status = guarded(name, [&] {
    const auto data = [](const Argument& x) { return x.description == nullptr ? nullptr : x.description->data; };
    for (const Argument& result : arguments)
      for (const Argument& given : arguments)
        if (result.written && !given.written && data(given) != nullptr && data(given) == data(result))
          fail(SHOAL_INVALID_VALUE, "%s must not be %s, which is read twice", result.name, given.name);
  });
  if (status == SHOAL_OK) status = first();
  return status == SHOAL_OK ? call(name, context, arguments, info, body) : status;
}

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_ieee_cholesky(shoal_context* context, const shoal_batch* a, const shoal_batch* factor, int32_t* info,
                                 const shoal_ieee_cholesky_options* options) {
  shoal_ieee_cholesky_options given = {};
  if (const shoal_status status = guarded("ieee_cholesky", [&] { given = read_options(options); })) return status;
  const shoal_cholesky_options usual = {sizeof usual, given.upper, 0};
  return in_two_passes(
      "ieee_cholesky", context, {input("a", a), output("factor", factor)}, info,
      [&] { return shoal_cholesky(context, a, factor, info, &usual); },
      [&](Context& c, const Batch& matrices, const Batch& factors) {
        const auto lower = [&](const Batch& x) { return given.upper != 0 ? x.adjoint() : x; };
        redo_cholesky(c, lower(matrices), lower(factors), given.accept_nan != 0, info);
      });
}

shoal_status shoal_ieee_lu_factor(shoal_context* context, const shoal_batch* a, const shoal_batch* lu,
                                  const shoal_batch* pivots, int32_t* info, const shoal_lu_options* options) {
  return in_two_passes(
      "ieee_lu_factor", context, {input("a", a), output("lu", lu), output("pivots", pivots)}, info,
      [&] { return shoal_lu_factor(context, a, lu, pivots, info, options); },
      [&](Context& c, const Batch& matrices, const Batch& factors, const Batch& exchanges) {
        redo_lu_factor(c, matrices, factors, exchanges, read_options(options).no_pivoting == 0, info);
      });
}

shoal_status shoal_ieee_inv(shoal_context* context, const shoal_batch* a, const shoal_batch* inverse, int32_t* info,
                            const shoal_inv_options* options) {
  return in_two_passes(
      "ieee_inv", context, {input("a", a), output("inverse", inverse)}, info,
      [&] { return shoal_inv(context, a, inverse, info, options); },
      [&](Context& c, const Batch& matrices, const Batch& inverses) {
        with_temporaries(c, matrices.count, {{SHOAL_INT32, matrices.rows}}, [&](Chunk part, const Batch& exchanges) {
          redo_inverse(c, part(matrices), part(inverses), exchanges, part(info));
        });
      });
}

shoal_status shoal_ieee_lu_solve(shoal_context* context, const shoal_batch* lu, const shoal_batch* pivots,
                                 const shoal_batch* b, const shoal_batch* x, int32_t* info,
                                 const shoal_lu_solve_options* options) {
  return in_two_passes(
      "ieee_lu_solve", context, {input("lu", lu), input("pivots", pivots), input("b", b), output("x", x)}, info,
      [&] { return shoal_lu_solve(context, lu, pivots, b, x, info, options); },
      [&](Context& c, const Batch& factors, const Batch& exchanges, const Batch& sides, const Batch& solutions) {
        // (P L U)^T = U^T L^T P^T
        const shoal_lu_solve_options given = read_options(options);
        const bool flip = given.transpose != 0 || given.adjoint != 0;
        const Batch both = given.adjoint != 0 ? factors.adjoint() : (flip ? factors.transposed() : factors);
        redo_solve(c, {sides, solutions, both, both, exchanges, !flip, flip, flip}, info);
      });
}

shoal_status shoal_ieee_cholesky_solve(shoal_context* context, const shoal_batch* factor, const shoal_batch* b,
                                       const shoal_batch* x, int32_t* info,
                                       const shoal_cholesky_solve_options* options) {
  return in_two_passes(
      "ieee_cholesky_solve", context, {input("factor", factor), input("b", b), output("x", x)}, info,
      [&] { return shoal_cholesky_solve(context, factor, b, x, info, options); },
      [&](Context& c, const Batch& factors, const Batch& sides, const Batch& solutions) {
        const Batch lower = read_options(options).upper != 0 ? factors.adjoint() : factors;
        redo_solve(c, {sides, solutions, lower, lower.adjoint(), {}}, info);
      });
}

shoal_status shoal_ieee_solve_triangular(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                         const shoal_batch* x, int32_t* info,
                                         const shoal_solve_triangular_options* options) {
  return in_two_passes(
      "ieee_solve_triangular", context, {input("a", a), input("b", b), output("x", x)}, info,
      [&] { return shoal_solve_triangular(context, a, b, x, info, options); },
      [&](Context& c, const Batch& matrices, const Batch& sides, const Batch& solutions) {
        // X A = B is A^T X^T = B^T.
        const shoal_solve_triangular_options given = read_options(options);
        const bool right = given.right != 0, flip = right != (given.adjoint != 0 || given.transpose != 0);
        const bool lower = flip == (given.upper != 0), unit = given.unit_diagonal != 0;
        const Batch turned = flip ? matrices.transposed() : matrices;
        Substitution system = {
            right ? sides.transposed() : sides, right ? solutions.transposed() : solutions, {}, {}, {}};
        (lower ? system.lower : system.upper) = given.adjoint != 0 ? turned.conjugate() : turned;
        system.unit_lower = system.unit_upper = unit;
        redo_solve(c, system, info);
      });
}
