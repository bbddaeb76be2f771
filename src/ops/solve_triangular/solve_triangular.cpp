#include "ops/solve_triangular/solve_triangular.hpp"

#include "core/call.hpp"
#include "core/overlap.hpp"
#include "core/scratch.hpp"
#include "core/way.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/ways.hpp"
#include "shoal/solve_triangular.h"

namespace shoal::impl {
namespace {

void solve_on_cpu(Context& context, const TriangularSystem& s) {
  const Index n = s.a.rows, count = s.a.count;
  const bool blas_is_faster = n * size_of(s.a.dtype) > 512 || (count <= 2 && n * n * s.b.cols >= 2048);
  const Way way = choose_way(context, "solve_triangular",
                             {{Way::provider, true, blas_is_faster, solve_triangular_blas_available}, {Way::lane}});
  if (way == Way::provider) return solve_triangular_blas(context, s);
  cpu::with_isa(context, count, n * (n + 32) * size_of(s.a.dtype) / 4,
                [&]<Isa kIsa>() { solve_triangular_cpu_lanes<kIsa>(context, s); });
}

#if SHOAL_HAS_GPU
// Solves for one half of the unknowns, subtracts their share from the other half's B, and solves for those.
void solve_by_halves(Context& context, const TriangularSystem& s) {
  check_triangular_system(context, s);
  if (!same_elements(s.b, s.x)) copy(context, s.b, s.x);
  const int n = s.a.rows, early = round_up(n / 2, 64), late = n - early;
  const int first = s.upper ? late : 0, second = s.upper ? 0 : early;
  const Batch known = s.x.block(first, 0, early, s.x.cols), rest = s.x.block(second, 0, late, s.x.cols);
  solve_triangular(context, s.a.block(first, first, early, early), known, known, nullptr, s.triangle(),
                   s.unit_diagonal);
  multiply(context, s.a.block(second, first, late, early), known, rest, -1, 1);
  solve_triangular(context, s.a.block(second, second, late, late), rest, rest, nullptr, s.triangle(), s.unit_diagonal);
  if (s.info != nullptr) invalidate(context, s.x, s.info);
}

void solve_on_gpu(Context& context, const TriangularSystem& s) {
  const bool lanes_fit = larger(s.b.rows, s.b.cols) <= kLargestTriangularLane;
  // A team goes through the whole triangle alone, which is slow unless there are enough teams to fill the GPU.
  const bool few_teams = s.a.count * ceil_div(s.b.cols, 32) < Index{4} * context.device->multiprocessors;
  const Way way = choose_way(context, "solve_triangular",
                             {{Way::lane, lanes_fit}, {Way::block, s.a.rows > 128, few_teams}, {Way::team}});
  if (way == Way::block) return solve_by_halves(context, s);
  with_type(s.a.dtype, [&]<class T>() {
    way == Way::lane ? solve_triangular_gpu_lanes<T>(context, s) : solve_triangular_gpu_team<T>(context, s);
  });
}
#endif

}  // namespace

void solve_triangular(Context& context, const Batch& a, const Batch& b, const Batch& x, std::int32_t* info,
                      Part triangle, bool unit_diagonal) {
  const TriangularSystem system = {a, b, x, info, triangle == Part::upper, unit_diagonal};
  if (a.count == 0 || b.rows == 0 || b.cols == 0) return check_triangular_system(context, system);
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return solve_on_gpu(context, system);
#endif
  solve_on_cpu(context, system);
}

void apart_from_output(Context& context, const Batch& a, const Batch& x,
                       const std::function<void(const Batch&, Index, Index)>& solve) {
  if (a.data == nullptr || a.count == 0 || !same_elements(a, x)) return solve(a, 0, a.count);
  const Index chunk = chunk_length(context, a.count, size_of(a.dtype) * a.rows * a.cols);
  const Temporary copies(context, a.dtype, chunk, a.rows, a.cols,
                         a.row_major() ? Layout::row_major : Layout::column_major);
  in_chunks(a.count, chunk, [&](Index first, Index length) {
    copy(context, a.slice(first, length), copies.slice(0, length));
    solve(copies.slice(0, length), first, length);
  });
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_solve_triangular(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                    const shoal_batch* x, int32_t* info,
                                    const shoal_solve_triangular_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& sides, const Operand& solutions) {
    const shoal_solve_triangular_options given = read_options(options);
    const bool right = given.right != 0, adjoint = given.adjoint != 0;
    if (adjoint && given.transpose != 0) fail(SHOAL_INVALID_VALUE, "transpose and adjoint must not both be set");
    matrices.expect_square();
    sides.expect(matrices.dtype, right ? sides.rows : matrices.rows, right ? matrices.rows : sides.cols);
    solutions.expect(matrices.dtype, sides.rows, sides.cols);

    // X A = B is A^T X^T = B^T.
    const bool flip = right != (adjoint || given.transpose != 0);
    const Batch from = right ? sides.transposed() : Batch(sides),
                to = right ? solutions.transposed() : Batch(solutions);
    apart_from_output(c, matrices, solutions, [&](const Batch& stored, Index first, Index length) {
      const Batch turned = flip ? stored.transposed() : stored;
      solve_triangular(c, adjoint ? turned.conjugate() : turned, from.slice(first, length), to.slice(first, length),
                       info + first, flip == (given.upper != 0) ? Part::lower : Part::upper, given.unit_diagonal != 0);
    });
  };
  return call("solve_triangular", context, {input("a", a), input("b", b), output("x", x)}, info, body);
}
