// Chooses the way to eliminate, and composes from simpler steps what no single pass serves.
#include "ops/lu/lu.hpp"

#include <algorithm>

#include "core/scratch.hpp"
#include "core/way.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/lu/steps.hpp"
#include "ops/lu/ways.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {
namespace {

// Scratch memory for the factors of `count` matrices like `a`.
struct Factors {
  Factors(Context& context, const Batch& a, Index count)
      : lu(context, a.dtype, count, a.rows, a.cols, a.row_major() ? Layout::row_major : Layout::column_major),
        pivots(context, SHOAL_INT32, count, smaller(a.rows, a.cols), 1) {}
  static Index bytes_each(const Batch& a) { return Index{a.rows} * (a.cols * size_of(a.dtype) + 4) + 4; }

  Temporary lu, pivots;
};

// Factors `a` in chunks, and calls use(lu, pivots, first) on each. It may take `extra_bytes` of scratch for a matrix.
template <class Use>
void with_factors(Context& context, const Batch& a, std::int32_t* info, bool pivoting, Index extra_bytes, Use use) {
  const Index chunk = chunk_length(context, a.count, Factors::bytes_each(a) + extra_bytes);
  const Factors factors(context, a, chunk);
  in_chunks(a.count, chunk, [&](Index first, Index length) {
    const Batch lu = factors.lu.slice(0, length), pivots = factors.pivots.slice(0, length);
    lu_factor(context, a.slice(first, length), lu, pivots, info + first, pivoting);
    use(lu, pivots, first);
  });
}

const char* operation_name(const Elimination& p) { return p.factored ? "lu_solve" : (p.x ? "solve" : "lu_factor"); }

void eliminate_on_cpu(Context& context, const Elimination& p) {
  const Index n = p.steps(), bytes = Index{p.a.rows} * (Index{p.a.cols} + p.x.cols) * size_of(p.a.dtype);
  // Lanes are ahead while a group stays near the second-level cache in size, and is not mostly empty (Zen 5).
  const Index reach = is_complex(p.a.dtype) ? 128 : 176, few = smaller<Index>(n / 4, is_single(p.a.dtype) ? 12 : 6);
  const bool lapack_is_faster = n >= 12 && (bytes > reach * reach * size_of(p.a.dtype) || p.a.count <= few);
  const Way way = choose_way(context, operation_name(p),
                             {{Way::provider, p.pivoting, lapack_is_faster, lu_lapack_available}, {Way::lane}});
  if (way == Way::lane)
    return cpu::with_isa(context, p.a.count, 2 * bytes, [&]<Isa kIsa>() { lu_cpu_lanes<kIsa>(context, p); });
  lu_lapack(context, p);
  for (Index m = 0; m < (context.querying ? 1 : p.a.count); ++m)
    if (context.querying || p.info[m] == kDeclined) lu_cpu_lanes<Isa::scalar>(context, p.slice(m, 1));
}

void eliminate(Context& context, const Elimination& p);

// Factors `own`, which holds each matrix of p.a once. The factors of a matrix that fails hold NaN or a zero pivot,
// which the solve reports again.
void solve_through_factors(Context& context, const Batch& own, Elimination p) {
  const Factors factors(context, own, own.count);
  const Temporary marks(context, SHOAL_INT32, own.count, 1, 1);
  auto* codes = static_cast<std::int32_t*>(marks.data);
  lu_factor(context, own, factors.lu, factors.pivots, codes);
  shrink_huge(context, own, factors.lu, factors.pivots, codes);
  if (context.on_gpu() || context.querying || std::count(codes, codes + own.count, kAgain) != 0)
    p.marks = p.a.repeat(marks);
  p.pivots = p.a.repeat(factors.pivots), p.a = p.a.repeat(factors.lu), p.factored = true;
  eliminate(context, p);
}

#if SHOAL_HAS_GPU
// Permutes the right-hand sides, and solves with each triangle.
void substitute_in_steps(Context& context, const Elimination& problem) {
  const Batch& x = problem.x;
  const Index chunk = chunk_length(context, x.count, Index{x.rows} * (x.cols * size_of(x.dtype) + 4) + 4);
  const Temporary between(context, x.dtype, chunk, x.rows, x.cols,
                          x.row_major() ? Layout::row_major : Layout::column_major);
  const Temporary orders(context, SHOAL_INT32, chunk, x.rows, 1), first_info(context, SHOAL_INT32, chunk, 1, 1);
  in_chunks(x.count, chunk, [&](Index first, Index length) {
    const Elimination p = problem.slice(first, length);
    const Batch y = between.slice(0, length), order = orders.slice(0, length);
    trace_pivots(context, p.pivots, order);
    if (!p.transposed) permute_rows(context, p.b, y, order, false, p.marks);
    solve_triangular(context, p.a, p.transposed ? p.b : y, y, static_cast<std::int32_t*>(first_info.data), Part::lower,
                     !p.transposed);
    const bool direct = !p.transposed && p.x.data != p.a.data;
    solve_triangular(context, p.a, y, direct ? p.x : y, p.info, Part::upper, p.transposed);
    if (!direct) p.transposed ? permute_rows(context, y, p.x, order, true) : copy(context, y, p.x);
    merge_info(context, first_info.slice(0, length), p.info);
    flag_bad_pivots(context, order, p.info);
  });
}

void factor_then_solve(Context& context, const Elimination& p) {
  in_chunks(p.a.count, chunk_length(context, p.a.count, Factors::bytes_each(p.a)), [&](Index first, Index length) {
    const Elimination part = p.slice(first, length);
    solve_through_factors(context, part.a, part);
  });
}

// It spreads one matrix over the card, where our kernels give each matrix one block (H200).
bool cusolver_is_faster(const Batch& a) {
  const int n = smaller(a.rows, a.cols);
  return n >= 256 && a.count <= (n < 512 ? 1 : smaller(2 + n / 2048, 4));
}

template <class T>
void eliminate_on_gpu(Context& context, const Elimination& p) {
  const int order = larger(p.a.rows, p.a.cols), sides = p.x.cols;
  const bool lanes_fit = order <= kLargestLuLaneOrder<T> && sides <= most_lu_lane_columns(order);
  const bool lanes_are_faster = p.x || order <= kLargestLuLaneOrder<T> - 2;
  // The team and block kernels solve for four columns at a time, so triangular solves overtake them on many.
  const bool fused = !p.factored && (sides <= 8 || (order <= 32 && sides <= 32));
  const bool provider_fits = !p.factored && p.pivoting && Index{p.a.rows} * p.a.cols <= INT32_MAX;
  const Way way = choose_way(context, operation_name(p),
                             {{Way::lane, lanes_fit, lanes_are_faster},
                              {Way::team, fused && lu_team_fits<T>(context, p)},
                              {Way::provider, provider_fits, cusolver_is_faster(p.a), lu_cusolver_available},
                              {Way::block}});
  if (way == Way::provider) return p.x ? factor_then_solve(context, p) : lu_cusolver<T>(context, p);
  if (way == Way::lane) return lu_gpu_lanes<T>(context, p);
  if (way == Way::team) return lu_gpu_team<T>(context, p);
  if (fused && p.a.rows <= kMostLuBlockRows && p.a.cols <= kMostLuBlockColumns) return lu_gpu_block<T>(context, p);
  if (p.factored) return substitute_in_steps(context, p);
  p.x ? factor_then_solve(context, p) : lu_gpu_panels<T>(context, p);
}
#endif

void eliminate(Context& context, const Elimination& p) {
  if (p.a.count == 0 || p.steps() == 0) return clear_info(context, p.info, p.a.count);
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return with_type(p.a.dtype, [&]<class T>() { eliminate_on_gpu<T>(context, p); });
#endif
  eliminate_on_cpu(context, p);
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
  const bool once = own.count < a.count && items_that_fit(context, own.count, 2 * Factors::bytes_each(a)) == own.count;
  once ? solve_through_factors(context, own, p) : eliminate(context, p);
}

void lu(Context& context, const Batch& a, const Batch& p, const Batch& l, const Batch& u, std::int32_t* info,
        bool pivoting) {
  with_factors(context, a, info, pivoting, Index{4} * a.rows, [&](const Batch& lu, const Batch& pivots, Index first) {
    const Index length = lu.count;
    split_factors(context, lu, l.slice(first, length), u.slice(first, length));
    if (p) {
      const Temporary order(context, SHOAL_INT32, length, a.rows, 1);
      trace_pivots(context, pivots, order);
      permute_rows(context, {}, p.slice(first, length), order, true);
    }
    if (pivoting) accept_singular(context, info + first, length);
    for (const Batch* factor : {&p, &l, &u}) invalidate(context, factor->slice(first, length), info + first);
  });
}

void determinant(Context& context, const Batch& a, const Batch& value, const Batch& logarithm, std::int32_t* info) {
  with_factors(context, a, info, true, 0, [&](const Batch& lu, const Batch& pivots, Index first) {
    multiply_pivots(context, a.slice(first, lu.count), lu, pivots, value.slice(first, lu.count),
                    logarithm.slice(first, lu.count), info + first);
  });
}

}  // namespace shoal::impl
