// The C ABI of the LU family: checks the operands against one another.
#include "core/call.hpp"
#include "ops/common/pivots.hpp"
#include "ops/lu/lu.hpp"
#include "shoal/lu.h"

using namespace shoal::impl;

namespace {

void expect_system(const Operand& a, const Operand& b, const Operand& x) {
  a.expect_square();
  b.expect(a.dtype, a.rows, b.cols);
  x.expect(a.dtype, a.rows, b.cols);
}

}  // namespace

shoal_status shoal_lu_factor(shoal_context* context, const shoal_batch* a, const shoal_batch* lu,
                             const shoal_batch* pivots, int32_t* info, const shoal_lu_options* options) {
  return call("lu_factor", context, {input("a", a), output("lu", lu), output("pivots", pivots)}, info,
              [&](Context& c, const Operand& matrices, const Operand& factors, const Operand& exchanges) {
                matrices.expect_floating();
                factors.expect(matrices.dtype, matrices.rows, matrices.cols);
                exchanges.expect(SHOAL_INT32, smaller(matrices.rows, matrices.cols));
                lu_factor(c, matrices, factors, exchanges, info, read_options(options).no_pivoting == 0);
              });
}

shoal_status shoal_lu(shoal_context* context, const shoal_batch* a, const shoal_batch* p, const shoal_batch* l,
                      const shoal_batch* u, int32_t* info, const shoal_lu_options* options) {
  return call(
      "lu", context, {input("a", a), optional(output("p", p)), output("l", l), output("u", u)}, info,
      [&](Context& c, const Operand& matrices, const Operand& order, const Operand& lower, const Operand& upper) {
        const int rows = matrices.rows, steps = smaller(rows, matrices.cols);
        matrices.expect_floating();
        order.expect(matrices.dtype, rows, rows);
        lower.expect(matrices.dtype, rows, steps);
        upper.expect(matrices.dtype, steps, matrices.cols);
        lu(c, matrices, order, lower, upper, info, read_options(options).no_pivoting == 0);
      });
}

shoal_status shoal_lu_solve(shoal_context* context, const shoal_batch* lu, const shoal_batch* pivots,
                            const shoal_batch* b, const shoal_batch* x, int32_t* info,
                            const shoal_lu_solve_options* options) {
  return call(
      "lu_solve", context, {input("lu", lu), input("pivots", pivots), input("b", b), output("x", x)}, info,
      [&](Context& c, const Operand& factors, const Operand& exchanges, const Operand& sides, const Operand& solution) {
        const shoal_lu_solve_options given = read_options(options);
        const bool transpose = given.transpose != 0, adjoint = given.adjoint != 0;
        if (transpose && adjoint)
          fail(SHOAL_INVALID_VALUE, "at most one of transpose and adjoint may be set, got both");
        expect_system(factors, sides, solution);
        exchanges.expect(SHOAL_INT32, factors.rows);
        check_indices(c, exchanges, "pivots", {1, factors.rows});
        lu_solve(c, adjoint ? factors.conjugate() : Batch(factors), exchanges, sides, solution, info,
                 transpose || adjoint);
      });
}

shoal_status shoal_solve(shoal_context* context, const shoal_batch* a, const shoal_batch* b, const shoal_batch* x,
                         int32_t* info, const shoal_solve_options* options) {
  return call("solve", context, {input("a", a), input("b", b), output("x", x)}, info,
              [&](Context& c, const Operand& matrices, const Operand& sides, const Operand& solution) {
                read_options(options);
                expect_system(matrices, sides, solution);
                solve(c, matrices, sides, solution, info);
              });
}

shoal_status shoal_inv(shoal_context* context, const shoal_batch* a, const shoal_batch* inverse, int32_t* info,
                       const shoal_inv_options* options) {
  return call("inv", context, {input("a", a), output("inverse", inverse)}, info,
              [&](Context& c, const Operand& matrices, const Operand& result) {
                read_options(options);
                expect_system(matrices, matrices, result);
                solve(c, matrices, {}, result, info);
              });
}

shoal_status shoal_det(shoal_context* context, const shoal_batch* a, const shoal_batch* determinant, int32_t* info,
                       const shoal_det_options* options) {
  return call("det", context, {input("a", a), output("determinant", determinant)}, info,
              [&](Context& c, const Operand& matrices, const Operand& value) {
                read_options(options);
                matrices.expect_square();
                value.expect(matrices.dtype, 1);
                shoal::impl::determinant(c, matrices, value, {}, info);
              });
}

shoal_status shoal_slogdet(shoal_context* context, const shoal_batch* a, const shoal_batch* sign,
                           const shoal_batch* logabsdet, int32_t* info, const shoal_det_options* options) {
  return call("slogdet", context, {input("a", a), output("sign", sign), output("logabsdet", logabsdet)}, info,
              [&](Context& c, const Operand& matrices, const Operand& phase, const Operand& logarithm) {
                read_options(options);
                matrices.expect_square();
                phase.expect(matrices.dtype, 1);
                logarithm.expect(real_dtype(matrices.dtype), 1);
                determinant(c, matrices, phase, logarithm, info);
              });
}
