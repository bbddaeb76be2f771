#include "ops/cholesky/cholesky.hpp"

#include "core/call.hpp"
#include "core/scratch.hpp"
#include "core/way.hpp"
#include "cpu/isa.hpp"
#include "ops/cholesky/ways.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"
#include "shoal/cholesky.h"

namespace shoal::impl {
namespace {

void cholesky_on_cpu(Context& context, const CholeskyProblem& p) {
  const Index n = p.a.rows, count = p.a.count;
  const bool lapack_is_faster = n > (is_complex(p.a.dtype) ? 160 : 256) || (n >= 16 && count <= 2 + n / 24);
  const Way way = choose_way(context, "cholesky",
                             {{Way::provider, true, lapack_is_faster, cholesky_lapack_available}, {Way::lane}});
  if (way == Way::provider) return cholesky_lapack(context, p);
  cpu::with_isa(context, count, n * n * size_of(p.a.dtype) / 4,
                [&]<Isa kIsa>() { cholesky_cpu_lanes<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
template <class T>
void cholesky_on_gpu(Context& context, const CholeskyProblem& p) {
  const int n = p.a.rows;
  const Index count = p.a.count;
  const bool few = count < context.device->multiprocessors, cusolver_is_faster = n > 192 && count <= 1 + n / 1024;
  // The block kernel is ahead where its tiles of 32 are nearly full, or many (H200).
  const bool tiles_are_faster = n > 64 ? !few && n > (sizeof(T) == 4 ? 128 : 96) : n > 48 && sizeof(T) < 16;
  const Way way = choose_way(context, "cholesky",
                             {{Way::lane, n <= kLargestCholeskyLane},
                              {Way::team, n <= kLargestCyclicCholesky<T>, !tiles_are_faster},
                              {Way::provider, true, cusolver_is_faster, cholesky_cusolver_available},
                              {Way::block}});
  if (way == Way::lane) return cholesky_gpu_lanes<T>(context, p);
  if (way == Way::team)
    return n <= kLargestCholeskyTeam ? cholesky_gpu_team<T>(context, p) : cholesky_gpu_cyclic<T>(context, p);
  if (way == Way::provider || (n > 640 && count < context.device->multiprocessors / 3))
    return cholesky_gpu_staged<T>(context, p, way == Way::provider);
  cholesky_gpu_block<T>(context, p);
}
#endif

// U^H is the L of the same matrix.
Batch as_lower(const Batch& a, std::int32_t upper) { return upper != 0 ? a.adjoint() : a; }

}  // namespace

void cholesky(Context& context, const Batch& a, const Batch& factor, std::int32_t* info, bool keep_upper) {
  if (a.count == 0 || a.rows == 0) return clear_info(context, info, a.count);
  const CholeskyProblem problem = {a, factor, info, keep_upper};
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return with_type(a.dtype, [&]<class T>() { cholesky_on_gpu<T>(context, problem); });
#endif
  cholesky_on_cpu(context, problem);
}

void cholesky_solve(Context& context, const Batch& factor, const Batch& b, const Batch& x, std::int32_t* info) {
  // On the CPU the second solve should find its operands in cache.
  const Index bytes = size_of(b.dtype) * b.rows * (Index{b.rows} + b.cols);
  const Index chunk = context.on_gpu() ? b.count : (Index{8} << 20) / larger<Index>(bytes, 1);
  in_chunks(b.count, larger<Index>(chunk, 1024), [&](Index first, Index length) {
    const Batch l = factor.slice(first, length), y = x.slice(first, length);
    solve_triangular(context, l, b.slice(first, length), y, info + first, Part::lower);
    solve_triangular(context, l.adjoint(), y, y, nullptr, Part::upper);
  });
}

void cholesky_inverse(Context& context, const Batch& factor, const Batch& inverse, std::int32_t* info) {
  const int n = factor.rows;
  if (factor.count == 0 || n == 0) return clear_info(context, info, factor.count);
  const Index chunk = chunk_length(context, factor.count, 2 * size_of(factor.dtype) * n * n);
  const Temporary inverse_factors(context, factor.dtype, chunk, n, n), products(context, factor.dtype, chunk, n, n);
  in_chunks(factor.count, chunk, [&](Index first, Index length) {
    const Batch w = inverse_factors.slice(0, length), product = products.slice(0, length);
    fill(context, w, 0, 1);
    solve_triangular(context, factor.slice(first, length), w, w, info + first, Part::lower);
    multiply(context, w.adjoint(), w, product);
    complete_hermitian(context, product, inverse.slice(first, length), info + first);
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
    apart_from_output(c, factors, solutions, [&](const Batch& stored, Index first, Index length) {
      cholesky_solve(c, as_lower(stored, upper), sides.slice(first, length), solutions.slice(first, length),
                     info + first);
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
