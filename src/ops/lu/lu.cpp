// The tables of LU's methods, and what is composed from simpler steps because no single pass serves it.
#include "ops/lu/lu.hpp"

#include <algorithm>

#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/views.hpp"
#include "ops/lu/pivot.hpp"
#include "ops/lu/steps.hpp"
#include "ops/lu/tuning.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {
namespace {

Room room_for_pivots(const Batch& a) { return {SHOAL_INT32, smaller(a.rows, a.cols)}; }
Index factor_bytes(const Batch& a) { return a.bytes_each() + Index{4} * a.rows + 4; }

// Factors `a` in chunks, and calls use(chunk, lu, pivots) on each. It may take `more_bytes` of scratch for a matrix.
template <class Use>
void with_factors(Context& context, const Batch& a, std::int32_t* info, bool pivoting, Index more_bytes, Use use) {
  const auto step = [&](Chunk part, const Batch& lu, const Batch& pivots) {
    lu_factor(context, part(a), lu, pivots, part(info), pivoting);
    use(part, lu, pivots);
  };
  with_temporaries(context, a.count, {room_like(a), room_for_pivots(a)}, step, more_bytes);
}

void lu_lanes(Context& context, const Elimination& p) {
  cpu::with_isa(context, p.a.count, 2 * (p.a.bytes_each() + p.x.bytes_each()),
                [&]<Isa kIsa>() { lu_cpu_lanes<kIsa>(context, p); });
}

bool has_pivots(Context& /*context*/, const Elimination& p) { return p.pivoting; }

void lu_row_lanes(Context& context, const Elimination& p) {
  cpu::with_isa(context, INT32_MAX, 0, [&]<Isa kIsa>() { lu_cpu_row_lanes<kIsa>(context, p); });
}

template <auto kFirst>
void then_lanes(Context& context, const Elimination& p) {
  kFirst(context, p);
  for (Index m = 0; m < (context.querying ? 1 : p.a.count); ++m)
    if (context.querying || p.info[m] == kDeclined) lu_cpu_lanes<Isa::scalar>(context, p.slice(m, 1));
}

void eliminate(Context& context, const Elimination& p);

// Factors `own`, which holds each matrix of p.a once. The factors of a matrix that fails hold NaN or a zero pivot,
// which the solve reports again.
void solve_through_factors(Context& context, const Batch& own, Elimination p) {
  const Temporary factors(context, own.count, room_like(own)), pivots(context, own.count, room_for_pivots(own)),
      marks(context, own.count, kOneInteger);
  std::int32_t* codes = marks.elements();
  lu_factor(context, own, factors, pivots, codes);
  shrink_huge(context, own, factors, pivots, codes);
  if (context.on_gpu() || context.querying || std::count(codes, codes + own.count, kAgain) != 0)
    p.marks = p.a.repeat(marks);
  p.pivots = p.a.repeat(pivots), p.a = p.a.repeat(factors), p.factored = true;
  eliminate(context, p);
}

// Permutes the right-hand sides, and solves with each triangle.
void substitute_in_steps(Context& context, const Elimination& problem) {
  const auto step = [&](Chunk part, const Batch& y, const Batch& orders, const Batch& first_info) {
    const Elimination p = part(problem);
    const Index run = sharing(p.pivots), runs = part.length / run;
    const Batch own = dense_batch(orders.data, SHOAL_INT32, runs, orders.rows, 1), order = repeated(own, run);
    trace_pivots(context, assured(every(p.pivots, run)), own);
    if (!p.transposed) permute_rows(context, p.b, y, order, false, {p.marks, kShrink<double>});
    solve_triangular(context, p.a, p.transposed ? p.b : y, y, first_info.elements(), Part::lower, !p.transposed);
    const bool direct = !p.transposed && p.x.data != p.a.data;
    solve_triangular(context, p.a, y, direct ? p.x : y, p.info, Part::upper, p.transposed);
    if (!direct) p.transposed ? permute_rows(context, y, p.x, order, true) : copy(context, y, p.x);
    merge_info(context, first_info, p.info);
    flag_bad_pivots(context, order, p.info);
  };
  const Batch& x = problem.x;
  with_temporaries(context, x.count, {room_like(x), {SHOAL_INT32, x.rows}, kOneInteger}, step);
}

// For runs of systems that share their factors.
void substitute_shared(Context& context, const Elimination& p) {
  const Index run = sharing(p.a);
  if (sharing(p.pivots) != run || p.x.data == p.a.data || !p.b || !takes_one_pass(context, p.a, p.x))
    return substitute_in_steps(context, p);
  const Batch own = assured(every(p.a, run));
  const Triangles lower = {own, Part::lower, !p.transposed}, upper = {own, Part::upper, p.transposed};
  const Temporary order(context, own.count, {SHOAL_INT32, own.rows}), codes(context, own.count, kOneInteger),
      of_lower(context, own.count, kOneInteger);
  trace_pivots(context, assured(every(p.pivots, run)), order);
  check_triangles(context, lower, of_lower.elements());
  check_triangles(context, upper, codes.elements());
  merge_info(context, of_lower, codes.elements());
  flag_bad_pivots(context, order, codes.elements());
  const MarkedFactor scale = {p.marks ? assured(every(p.marks, run)) : Batch{}, kShrink<double>};
  solve_in_one_pass(context,
                    {lower, upper, codes, {}, order, scale, !p.transposed, p.transposed, true, p.b, p.x, p.info});
}

#if SHOAL_HAS_GPU
bool thread_fits(Context& context, const Elimination& p) {
  return fits_a_bucket<kLuThreadBuckets>(context, p) && p.x.cols <= most_lu_thread_columns(larger(p.a.rows, p.a.cols));
}

bool team_fits(Context& context, const Elimination& p) {
  return fits_a_bucket<kLuTeamBuckets>(context, p) &&
         with_type(p.a.dtype, [&]<class T>() { return LuTeams<T>::launch(context, p, true); });
}

void lu_team(Context& context, const Elimination& p) {
  with_type(p.a.dtype, [&]<class T>() { LuTeams<T>::launch(context, p, false); });
}

bool vectors_are_faster(Context& context, const Elimination& p) { return solves_by_vectors(context, p.a, p.x); }

bool block_fits(Context& /*context*/, const Elimination& p) {
  return p.a.rows <= kMostLuBlockRows && p.a.cols <= kMostLuBlockColumns;
}

void factor_then_solve(Context& context, const Elimination& p) {
  in_chunks(p.a.count, chunk_length(context, p.a.count, factor_bytes(p.a)),
            [&](Chunk part) { solve_through_factors(context, part(p.a), part(p)); });
}
#endif

using Row = Method<Elimination>;
constexpr Row kOnRowLanes = {"row_lanes", on_cpu, has_pivots, row_lanes_are_faster, then_lanes<lu_row_lanes>};
constexpr Row kByLapack = {"lapack", on_cpu, lapack_fits, lapack_is_faster, then_lanes<lu_lapack>};
constexpr Row kOnLanes = {"lanes", on_cpu, any_size, always, lu_lanes};

constexpr Row kFactorMethods[] = {
    kOnRowLanes,
    kByLapack,
    kOnLanes,
#if SHOAL_HAS_GPU
    {"thread", on_gpu, thread_fits, thread_factors_faster, lu_thread},
    {"team", on_gpu, team_fits, always, lu_team},
    {"warp", on_gpu, fits_a_bucket<kLuWarpBuckets>, warp_is_faster, lu_warp},
    {"cusolver", on_gpu, cusolver_fits, cusolver_is_faster, lu_cusolver},
    {"block", on_gpu, block_fits, block_factors_faster, lu_block},
    {"panels", on_gpu, any_size, always, lu_panels},
#endif
};

constexpr Row kSolveMethods[] = {
    kOnRowLanes,
    kByLapack,
    kOnLanes,
#if SHOAL_HAS_GPU
    {"thread", on_gpu, thread_fits, always, lu_thread},
    {"team", on_gpu, team_fits, has_few_sides, lu_team},
    {"block", on_gpu, block_fits, block_solves_faster, lu_block},
    {"composite", on_gpu, any_size, always, factor_then_solve},
#endif
};

constexpr Row kSubstitutionMethods[] = {
    {"shared", anywhere, any_size, sharing_is_faster, substitute_shared},
    kByLapack,
    kOnLanes,
#if SHOAL_HAS_GPU
    {"thread", on_gpu, thread_fits, always, lu_thread},
    {"vectors", on_gpu, vectors_fit, vectors_are_faster, lu_solve_vectors},
    {"composite", on_gpu, any_size, always, substitute_in_steps},
#endif
};

const MethodTable kFactorTable("lu_factor", kFactorMethods), kSolveTable("solve", kSolveMethods),
    kSubstitutionTable("lu_solve", kSubstitutionMethods);

void eliminate(Context& context, const Elimination& p) {
  if (p.a.count == 0 || p.steps() == 0) return clear_info(context, p.info, p.a.count);
  (p.factored ? kSubstitutionTable : (p.x ? kSolveTable : kFactorTable)).run(context, p);
}

}  // namespace

void lu_factor(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, std::int32_t* info,
               bool pivoting) {
  eliminate(context, {.a = a, .info = info, .lu = lu, .pivots = pivots, .pivoting = pivoting});
}

void lu_solve(Context& context, const Batch& lu, const Batch& pivots, const Batch& b, const Batch& x,
              std::int32_t* info, bool transposed) {
  const Batch a = transposed ? lu.transposed() : lu;
  eliminate(context,
            {.a = a, .info = info, .pivots = pivots, .b = b, .x = x, .factored = true, .transposed = transposed});
}

void solve(Context& context, const Batch& a, const Batch& b, const Batch& x, std::int32_t* info) {
  const Batch own = a.distinct();
  const Elimination p = {.a = a, .info = info, .b = b, .x = x};
  const bool once = own.count < a.count && items_that_fit(context, own.count, 2 * factor_bytes(a)) == own.count;
  once ? solve_through_factors(context, own, p) : eliminate(context, p);
}

void lu(Context& context, const Batch& a, const Batch& p, const Batch& l, const Batch& u, std::int32_t* info,
        bool pivoting) {
  with_factors(context, a, info, pivoting, Index{4} * a.rows, [&](Chunk part, const Batch& lu, const Batch& pivots) {
    split_factors(context, lu, part(l), part(u));
    if (p) {
      const Temporary order(context, part.length, {SHOAL_INT32, a.rows});
      trace_pivots(context, pivots, order);
      permute_rows(context, {}, part(p), order, true);
    }
    if (pivoting) accept_singular(context, part(info), part.length);
    for (const Batch& factor : {p, l, u}) invalidate(context, part(factor), part(info));
  });
}

void determinant(Context& context, const Batch& a, const Batch& value, const Batch& logarithm, std::int32_t* info) {
  with_factors(context, a, info, true, 0, [&](Chunk part, const Batch& lu, const Batch& pivots) {
    multiply_pivots(context, part(a), lu, pivots, part(value), part(logarithm), part(info));
  });
}

}  // namespace shoal::impl
