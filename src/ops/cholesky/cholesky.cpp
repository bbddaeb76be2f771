#include "ops/cholesky/cholesky.hpp"

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/cholesky/tuning.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/views.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"
#include "shoal/cholesky.h"

namespace shoal::impl {
namespace {

void cholesky_lanes(Context& context, const CholeskyProblem& p) {
  cpu::with_isa(context, p.a.count, p.a.bytes_each() / 4, [&]<Isa kIsa>() { cholesky_cpu_lanes<kIsa>(context, p); });
}

void cholesky_row_lanes(Context& context, const CholeskyProblem& p) {
  cpu::with_isa(context, INT32_MAX, 0, [&]<Isa kIsa>() { cholesky_cpu_row_lanes<kIsa>(context, p); });
}

constexpr Method<CholeskyProblem> kMethods[] = {
    {"lapack", on_cpu, lapack_fits, lapack_is_faster, cholesky_lapack},
    {"row_lanes", on_cpu, any_size, row_lanes_are_faster, cholesky_row_lanes},
    {"lanes", on_cpu, any_size, always, cholesky_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, fits_a_bucket<kCholeskyThreadBuckets>, always, cholesky_thread},
    {"cyclic", on_gpu, cyclic_fits, cyclic_is_faster, cholesky_cyclic},
    {"team", on_gpu, fits_a_bucket<kCholeskyTeamBuckets>, always, cholesky_team},
    {"cusolver", on_gpu, cusolver_fits, cusolver_is_faster, cholesky_cusolver},
    {"wavefront", on_gpu, wavefront_fits, wavefront_is_faster, cholesky_wavefront},
    {"block", on_gpu, any_size, always, cholesky_block},
#endif
};
const MethodTable kTable("cholesky", kMethods);

void solve_twice(Context& context, const CholeskySystem& s) {
  if (gains_from_sharing(context, s.l, s.b) && takes_one_pass(context, s.l, s.b)) {
    const Batch own = assured(every(s.l, sharing(s.l)));
    const Temporary codes(context, own.count, kOneInteger);
    check_triangles(context, {own}, codes.elements());
    return solve_in_one_pass(
        context,
        {.first = {own}, .second = {own.adjoint(), Part::upper}, .codes = codes, .b = s.b, .x = s.x, .info = s.info});
  }
  // On the CPU the second solve should find its operands in cache.
  const Index bytes = s.l.bytes_each() + s.b.bytes_each();
  const Index most = context.on_gpu() ? s.b.count : (Index{8} << 20) / larger<Index>(bytes, 1);
  in_chunks(s.b.count, larger<Index>(most, 1024), [&](Chunk part) {
    solve_triangular(context, part(s.l), part(s.b), part(s.x), part(s.info), Part::lower);
    solve_triangular(context, part(s.l).adjoint(), part(s.x), part(s.x), nullptr, Part::upper);
  });
}

#if SHOAL_HAS_GPU
bool thread_fits(Context& /*context*/, const CholeskySystem& s) {
  return s.b.cols == 1 && s.l.rows <= largest_order(kCholeskySolveThreadBuckets, s.l.dtype);
}
bool vectors_are_faster(Context& context, const CholeskySystem& s) { return solves_by_vectors(context, s.l, s.b); }
#endif

constexpr Method<CholeskySystem> kSolveMethods[] = {
#if SHOAL_HAS_GPU
    {"thread", on_gpu, thread_fits, always, cholesky_solve_thread},
    {"vectors", on_gpu, vectors_fit, vectors_are_faster, cholesky_solve_vectors},
#endif
    {"composite", anywhere, any_size, always, solve_twice},
};
const MethodTable kSolveTable("cholesky_solve", kSolveMethods);

// U^H is the L of the same matrix.
Batch as_lower(const Batch& a, std::int32_t upper) { return upper != 0 ? a.adjoint() : a; }

}  // namespace

void cholesky(Context& context, const Batch& a, const Batch& factor, std::int32_t* info, bool keep_upper) {
  if (a.count == 0 || a.rows == 0) return clear_info(context, info, a.count);
  kTable.run(context, {a, factor, info, keep_upper});
}

void cholesky_solve(Context& context, const Batch& factor, const Batch& b, const Batch& x, std::int32_t* info) {
  if (b.count == 0 || b.rows == 0 || b.cols == 0) return solve_triangular(context, factor, b, x, info, Part::lower);
  kSolveTable.run(context, {factor, b, x, info});
}

void cholesky_inverse(Context& context, const Batch& factor, const Batch& inverse, std::int32_t* info) {
  if (factor.count == 0 || factor.rows == 0) return clear_info(context, info, factor.count);
  const Room square = {factor.dtype, factor.rows, factor.rows};
  with_temporaries(context, factor.count, {square, square}, [&](Chunk part, const Batch& w, const Batch& product) {
    fill(context, w, 0, 1);
    solve_triangular(context, part(factor), w, w, part(info), Part::lower);
    multiply(context, w.adjoint(), w, product);
    complete_hermitian(context, product, part(inverse), part(info));
  });
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_cholesky(shoal_context* context, const shoal_batch* a, const shoal_batch* factor, int32_t* info,
                            const shoal_cholesky_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& factors) {
    const shoal_cholesky_options given = read_options(options);
    matrices.expect_square();
    factors.expect(matrices.dtype, matrices.rows, matrices.cols);
    // The transpose of A is Hermitian too, and its L is U^T.
    const auto view = [&](const Batch& x) { return given.upper != 0 ? x.transposed() : x; };
    cholesky(c, view(matrices), view(factors), info, given.keep_other_triangle != 0);
  };
  return call("cholesky", context, {input("a", a), output("factor", factor)}, info, body);
}

shoal_status shoal_cholesky_solve(shoal_context* context, const shoal_batch* factor, const shoal_batch* b,
                                  const shoal_batch* x, int32_t* info, const shoal_cholesky_solve_options* options) {
  const auto body = [&](Context& c, const Operand& factors, const Operand& sides, const Operand& solutions) {
    const std::int32_t upper = read_options(options).upper;
    factors.expect_square();
    sides.expect(factors.dtype, factors.rows, sides.cols);
    solutions.expect(factors.dtype, sides.rows, sides.cols);
    apart_from_output(c, factors, solutions, [&](Chunk part, const Batch& stored) {
      cholesky_solve(c, as_lower(stored, upper), part(sides), part(solutions), part(info));
    });
  };
  return call("cholesky_solve", context, {input("factor", factor), input("b", b), output("x", x)}, info, body);
}

shoal_status shoal_cholesky_inverse(shoal_context* context, const shoal_batch* factor, const shoal_batch* inverse,
                                    int32_t* info, const shoal_cholesky_inverse_options* options) {
  const auto body = [&](Context& c, const Operand& factors, const Operand& inverses) {
    const std::int32_t upper = read_options(options).upper;
    factors.expect_square();
    inverses.expect(factors.dtype, factors.rows, factors.cols);
    cholesky_inverse(c, as_lower(factors, upper), inverses, info);
  };
  return call("cholesky_inverse", context, {input("factor", factor), output("inverse", inverse)}, info, body);
}
