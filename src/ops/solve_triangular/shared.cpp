// Runs of systems that share their matrix.
#include "ops/solve_triangular/shared.hpp"

#include "core/scratch.hpp"
#include "cpu/isa.hpp"
#include "ops/solve_triangular/tuning.hpp"

namespace shoal::impl {

bool shares_its_matrix(Context& context, const TriangularSystem& s) {
  const Index run = sharing(s.a), runs = s.a.count / run;
  if (s.side_by_side || run == 1 || run > (1 << 30) / s.b.cols || items_that_fit(context, runs, 16) < runs)
    return false;
  return runs == 1 || !context.on_gpu() || items_that_fit(context, run, 4 * s.b.bytes_each()) == run;
}

void solve_shared(Context& context, const TriangularSystem& s) {
  const Triangles own = {assured(every(s.a, sharing(s.a))), s.triangle(), s.unit_diagonal};
  const Temporary codes(context, own.a.count, kOneInteger);
  check_triangles(context, own, s.info != nullptr ? codes.elements() : nullptr);
#if SHOAL_HAS_GPU
  if (!takes_one_pass(context, s.a, s.b)) return solve_side_by_side(context, s, codes);
#endif
  solve_in_one_pass(context, {.first = own, .codes = codes, .b = s.b, .x = s.x, .info = s.info});
}

void check_triangles(Context& context, const Triangles& t, std::int32_t* info) {
  const Batch no_sides = t.a.block(0, 0, t.a.rows, 0);
  check_triangular_system(context, {t.a, no_sides, no_sides, info, t.part == Part::upper, t.unit_diagonal});
}

bool takes_one_pass(Context& context, const Batch& a, const Batch& b) {
  return (!context.on_gpu() || a.rows * size_of(a.dtype) <= kFastSharedSideBytes) && fits_one_pass(context, a, b);
}

bool fits_one_pass(Context& context, const Batch& a, const Batch& b) {
  const Index runs = a.count / sharing(a);
  if (a.rows == 0 || b.cols == 0 || items_that_fit(context, runs, 4 * (Index{a.rows} + 8)) < runs) return false;
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return threads_take_sides(context, a, runs);
#endif
  return true;
}

void solve_in_one_pass(Context& context, const SharedSolve& s) {
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return solve_shared_in_threads(context, s);
#endif
  cpu::with_isa(context, s.x.count, 4 * size_of(s.x.dtype) * s.x.rows,
                [&]<Isa kIsa>() { solve_shared_in_lanes<kIsa>(context, s); });
}

}  // namespace shoal::impl
