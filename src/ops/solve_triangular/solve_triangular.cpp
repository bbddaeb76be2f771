#include "ops/solve_triangular/solve_triangular.hpp"

#include "core/call.hpp"
#include "core/method.hpp"
#include "core/overlap.hpp"
#include "cpu/isa.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/shared.hpp"
#include "ops/solve_triangular/tuning.hpp"
#include "shoal/solve_triangular.h"

namespace shoal::impl {
namespace {

void solve_in_lanes(Context& context, const TriangularSystem& s) {
  const Index n = s.a.rows;
  cpu::with_isa(context, s.a.count, n * (n + 32) * size_of(s.a.dtype) / 4,
                [&]<Isa kIsa>() { solve_triangular_cpu_lanes<kIsa>(context, s); });
}

#if SHOAL_HAS_GPU
bool fits_a_thread(Context& /*context*/, const TriangularSystem& s) {
  return larger(s.b.rows, s.b.cols) <= largest_order(kTriangularThreadBuckets, s.a.dtype);
}

bool has_halves(Context& /*context*/, const TriangularSystem& s) { return s.a.rows > kLargestTriangularLeaf; }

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
#endif

constexpr Method<TriangularSystem> kMethods[] = {
    {"shared", anywhere, shares_its_matrix, sharing_is_faster, solve_shared},
    {"blas", on_cpu, blas_fits, blas_is_faster, solve_triangular_blas},
    {"lanes", on_cpu, any_size, always, solve_in_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, fits_a_thread, always, solve_triangular_thread},
    {"chain", on_gpu, chain_fits, chain_is_faster, solve_triangular_chain},
    {"vectors", on_gpu, vectors_fit, vectors_are_faster, solve_triangular_vectors},
    {"wavefront", on_gpu, wavefront_fits, wavefront_is_faster, solve_triangular_wavefront},
    {"halves", on_gpu, has_halves, halves_are_faster, solve_by_halves},
    {"team", on_gpu, any_size, always, solve_triangular_team},
#endif
};
const MethodTable kTable("solve_triangular", kMethods);

}  // namespace

bool gains_from_sharing(const Context& context, const Batch& a, const Batch& b) {
  return sharing_pays(context, a, b.cols);
}

#if SHOAL_HAS_GPU
bool solves_by_vectors(const Context& context, const Batch& a, const Batch& b) {
  return vectors_pay(a, b.cols) && (a.rows <= kLargestFusedSolve || !chain_pays(context, a, b.cols)) &&
         !sharing_pays(context, a, b.cols);
}
#endif

void solve_system(Context& context, const TriangularSystem& system) { kTable.run(context, system); }

void solve_triangular(Context& context, const Batch& a, const Batch& b, const Batch& x, std::int32_t* info,
                      Part triangle, bool unit_diagonal) {
  const TriangularSystem system = {a, b, x, info, triangle == Part::upper, unit_diagonal};
  if (a.count == 0 || b.rows == 0 || b.cols == 0) return check_triangular_system(context, system);
  solve_system(context, system);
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
    apart_from_output(c, matrices, solutions, [&](Chunk part, const Batch& stored) {
      const Batch turned = flip ? stored.transposed() : stored;
      solve_triangular(c, adjoint ? turned.conjugate() : turned, part(from), part(to), part(info),
                       flip == (given.upper != 0) ? Part::lower : Part::upper, given.unit_diagonal != 0);
    });
  };
  return call("solve_triangular", context, {input("a", a), input("b", b), output("x", x)}, info, body);
}
