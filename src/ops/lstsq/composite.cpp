// Least squares from the basic operations.
#include "core/scratch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/lstsq/steps.hpp"
#include "ops/lstsq/tuning.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/qr/qr.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {
namespace {

class FactorStorage {
 public:
  FactorStorage(Context& context, const LeastSquares& p, Index count)
      : k_(smaller(p.a.rows, p.a.cols)),
        reflectors_(context, count, {uses_qr(p) ? p.a.dtype : 0, larger(p.a.rows, p.a.cols), k_, Layout::column_major}),
        tau_(context, count, {reflectors_.dtype, k_}),
        r_(context, count, {forms_q(context, p) ? p.a.dtype : 0, k_, k_}),
        u_(context, count, {p.by_qr ? 0 : p.a.dtype, k_, k_}),
        s_(context, count, {p.by_qr ? 0 : real_dtype(p.a.dtype), k_}),
        vh_(context, count, {u_.dtype, k_, p.a.cols}),
        excess_(context, count, {real_dtype(p.a.dtype), 1}),
        info_(context, count, kOneInteger) {}

  // For one matrix, with what factor() takes for a while.
  static Index bytes(const LeastSquares& p) {
    const Index m = p.a.rows, n = p.a.cols, k = smaller(m, n);
    return ((uses_qr(p) ? m * n + k : 0) + (p.by_qr ? 0 : k * (k + 1 + n + (uses_qr(p) ? k : 0))) + 2) *
               size_of(p.a.dtype) +
           8;
  }
  Factors views() const { return {reflectors_, tau_, r_, u_, s_, vh_, excess_, info_}; }

 private:
  static bool uses_qr(const LeastSquares& p) {
    return p.by_qr || (p.weighed ? p.a.rows >= p.a.cols : p.a.rows > p.a.cols && !p.reduced);
  }
  static bool forms_q(Context& context, const LeastSquares& p) {
    return p.by_qr && p.a.rows != 0 && qr_splits_rows(context, p.a.transposed());
  }

  int k_;
  Temporary reflectors_, tau_, r_, u_, s_, vh_, excess_, info_;
};

void factor(Context& context, const Batch& a, const Factors& f, double rcond) {
  auto* info = f.info.elements();
  SvdProblem decomposition = {.a = a, .u = f.u, .s = f.s, .vh = f.vh, .info = info, .excess = f.excess};
  if (!f.reflectors) return decomposition.a = a.block(0, 0, f.s.rows, a.cols), svd(context, decomposition);
  if (f.r) {
    qr_in_range(context, a.adjoint(), f.reflectors, f.r, f.excess, info);
    return flag_deficient(context, f.r, rcond, info);
  }
  if (!f.s) {
    geqrf_in_range(context, a.rows >= a.cols ? a : a.adjoint(), f.reflectors, f.tau, f.excess, info);
    return flag_deficient(context, f.reflectors, rcond, info);
  }
  const Temporary r(context, a.count, {a.dtype, a.cols, a.cols}), qr_info(context, a.count, kOneInteger),
      qr_excess(context, a.count, room_like(f.excess));
  geqrf_in_range(context, a, f.reflectors, f.tau, qr_excess, qr_info.elements());
  copy(context, f.reflectors, r, Part::upper, true);
  decomposition.a = r;
  svd(context, decomposition);
  merge_qr_outcome(context, qr_info, qr_excess, info, f.excess);
}

Index solve_bytes(const LeastSquares& p) {
  return (Index{p.a.rows} + p.a.rows / (kRowsPerTask / 2) + p.a.cols + 1) * p.b.cols * size_of(p.a.dtype) + 8;
}

// A step that fails leaves NaN, which reaches the solution, so the steps' own info is not needed.
void find_solution(Context& context, const LeastSquares& p, const Factors& f) {
  const int m = p.a.rows, n = p.a.cols, k = smaller(m, n), nrhs = p.b.cols;
  const Temporary c(context, p.a.count, {p.a.dtype, f.reflectors ? larger(m, n) : m, nrhs, room_like(p.b).layout}),
      y(context, p.a.count, {f.u.dtype, k, nrhs}), of_b(context, p.a.count, {f.excess.dtype, 1, nrhs}),
      statuses(context, p.a.count, kOneInteger);
  auto* unused = statuses.elements();
  const Batch r = f.r ? f.r : f.reflectors.block(0, 0, k, k), top = c.block(0, 0, k, nrhs),
              tail = c.block(k, 0, m - k, nrhs);
  scale_sides(context, p, f.s ? f.s : r, c.block(0, 0, m, nrhs), of_b);
  if (k == 0) return project(context, tail, {}, {}, of_b, p), fill(context, p.x, 0, 0);
  if (f.reflectors && m >= n) ormqr(context, f.reflectors, f.tau, c, c, unused, true);
  if (f.u) multiply(context, f.u.adjoint(), top, y);
  project(context, tail, y, f.s, of_b, p);
  if (f.u) {
    multiply(context, f.vh.adjoint(), y, p.x);
    if (p.weighed && f.reflectors) substitute_where_stiff(context, p, f, top);
  } else if (m >= n) {
    solve_triangular(context, r, top, p.x, unused, Part::upper);
  } else {
    // A = R^H Q^H, and the shortest solution has no part along the last n - m columns of Q.
    solve_triangular(context, r.adjoint(), top, top, unused, Part::lower);
    if (f.r) {
      multiply(context, f.reflectors, top, p.x);
    } else {
      fill(context, c.block(m, 0, n - m, nrhs), 0, 0);
      ormqr(context, f.reflectors, f.tau, c, p.x, unused, false);
    }
  }
  unscale_solution(context, p, f.excess, of_b);
}

// Systems that all share their factors as one with all their right-hand sides, if their strides allow that. Columns
// never meet. But ormqr would fail them all for one that has overflowed, as can happen before it if A is wide.
bool find_side_by_side(Context& context, const LeastSquares& p, const Factors& f) {
  const Index count = p.a.count;
  if (count < kLeastSideBySide || !is_shared(f.info) || (p.by_qr && p.a.rows < p.a.cols)) return false;
  const std::optional<Batch> b = side_by_side(p.b, count), x = side_by_side(p.x, count),
                             residuals = p.residuals ? stacked(p.residuals) : p.residuals;
  if (!b || !x || !residuals) return false;
  const Temporary unused(context, 1, kOneInteger);
  LeastSquares wide = p.slice(0, 1);
  wide.b = *b, wide.x = *x, wide.residuals = *residuals, wide.info = unused.elements();
  clear_info(context, wide.info, 1);
  const Temporary of_b(context, count, kOneInteger);
  clear_info(context, of_b.elements(), count);
  flag_non_finite(context, p.b, Part::all, of_b.elements(), SHOAL_INFO_NOT_FINITE);
  merge_info(context, of_b, p.info);
  find_solution(context, wide, f.slice(0, 1));
  flag_non_finite(context, p.x, Part::all, p.info, SHOAL_INFO_OVERFLOW);
  return true;
}

void solve(Context& context, const LeastSquares& p, const Factors& f) {
  if (is_short(context, p)) return solve_short(context, p, f);
  clear_info(context, p.info, p.a.count);
  merge_info(context, f.info, p.info);
  if (p.b.cols != 0 && !(context.on_gpu() && find_side_by_side(context, p, f))) find_solution(context, p, f);
  report(context, f.s, f.excess, p);
  invalidate(context, p.x, p.info);
}

}  // namespace

void lstsq_composite(Context& context, const LeastSquares& p) {
  const Index most = chunk_length(context, p.a.count, FactorStorage::bytes(p) + solve_bytes(p));
  const FactorStorage storage(context, p, most);
  in_chunks(p.a.count, most, [&](Chunk part) {
    const Factors factors = storage.views().slice(0, part.length);
    factor(context, part(p.a), factors, p.rcond);
    solve(context, part(p), factors);
  });
}

bool factors_fit(Context& context, const LeastSquares& p) {
  const Index distinct = p.a.distinct().count;
  return !p.weights && items_that_fit(context, distinct, 2 * FactorStorage::bytes(p)) == distinct;
}

void lstsq_shared(Context& context, const LeastSquares& p) {
  const Batch distinct = p.a.distinct();
  const FactorStorage storage(context, p, distinct.count);
  factor(context, distinct, storage.views(), p.rcond);
  const Factors repeated = storage.views().each([&](const Batch& batch) { return p.a.repeat(batch); });
  in_chunks(p.a.count, chunk_length(context, p.a.count, solve_bytes(p)),
            [&](Chunk part) { solve(context, part(p), part(repeated)); });
}

}  // namespace shoal::impl
