// Least squares from the basic operations. A matrix that is broadcast is factored once, if all of them fit in scratch.
#include "core/scratch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/lstsq/steps.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/qr/qr.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {
namespace {

// The QR driver has the reflectors of A, or of A^H if A is wide. The other has the SVD of A, or if A is tall its
// reflectors and the SVD of R. What a driver does not use is absent.
struct Factors {
  Batch reflectors, tau, u, s, vh, info;

  template <class Change>
  Factors each(Change change) const {
    Factors result = *this;
    for (Batch* batch : {&result.reflectors, &result.tau, &result.u, &result.s, &result.vh, &result.info})
      *batch = change(*batch);
    return result;
  }
  Factors slice(Index start, Index length) const {
    return each([&](const Batch& batch) { return batch.slice(start, length); });
  }
};

class FactorStorage {
 public:
  FactorStorage(Context& context, const LeastSquares& p, Index count)
      : k_(smaller(p.a.rows, p.a.cols)),
        reflectors_(context, uses_qr(p) ? p.a.dtype : 0, count, larger(p.a.rows, p.a.cols), k_, Layout::column_major),
        tau_(context, reflectors_.dtype, count, k_, 1),
        u_(context, p.by_qr ? 0 : p.a.dtype, count, k_, k_),
        s_(context, p.by_qr ? 0 : real_dtype(p.a.dtype), count, k_, 1),
        vh_(context, u_.dtype, count, k_, p.a.cols),
        info_(context, SHOAL_INT32, count, 1, 1) {}

  // For one matrix, with what factor() takes for a while.
  static Index bytes(const LeastSquares& p) {
    const Index m = p.a.rows, n = p.a.cols, k = smaller(m, n);
    return ((uses_qr(p) ? m * n + k : 0) + (p.by_qr ? 0 : k * (k + 1 + n))) * size_of(p.a.dtype) + 8;
  }
  Factors views() const { return {reflectors_, tau_, u_, s_, vh_, info_}; }

 private:
  static bool uses_qr(const LeastSquares& p) { return p.by_qr || p.a.rows > p.a.cols; }

  int k_;
  Temporary reflectors_, tau_, u_, s_, vh_, info_;
};

void factor(Context& context, const Batch& a, const Factors& f, double rcond) {
  auto* info = static_cast<std::int32_t*>(f.info.data);
  if (!f.reflectors) return svd(context, {a, f.u, f.s, f.vh, info});
  if (!f.s) {
    geqrf(context, a.rows >= a.cols ? a : a.adjoint(), f.reflectors, f.tau, info);
    return flag_deficient(context, f.reflectors, rcond, info);
  }
  const Temporary of_qr(context, SHOAL_INT32, a.count, 1, 1);
  geqrf(context, a, f.reflectors, f.tau, static_cast<std::int32_t*>(of_qr.data));
  copy(context, f.reflectors, f.u, Part::upper, true);
  svd(context, {f.u, f.u, f.s, f.vh, info});
  merge_info(context, of_qr, info);
}

Index solve_bytes(const LeastSquares& p) { return (Index{p.a.rows} + p.a.cols) * p.b.cols * size_of(p.a.dtype) + 4; }

// A step that fails leaves NaN, which reaches the solution, so the steps' own info is not needed.
void find_solution(Context& context, const LeastSquares& p, const Factors& f) {
  const int m = p.a.rows, n = p.a.cols, k = smaller(m, n), nrhs = p.b.cols;
  const Temporary c(context, f.reflectors.dtype, p.a.count, larger(m, n), nrhs),
      y(context, f.u.dtype, p.a.count, k, nrhs), statuses(context, SHOAL_INT32, p.a.count, 1, 1);
  auto* unused = static_cast<std::int32_t*>(statuses.data);
  const Batch r = f.reflectors.block(0, 0, k, k), top = c.block(0, 0, k, nrhs), tail = c.block(k, 0, m - k, nrhs);
  if (f.reflectors && m >= n) ormqr(context, f.reflectors, f.tau, p.b, c, unused, true);
  if (f.u) multiply(context, f.u.adjoint(), f.reflectors ? top : p.b, y);
  sum_residuals(context, tail, y, f.s, p);
  if (f.u) {
    divide_by_singular_values(context, y, f.s, p.rcond);
    multiply(context, f.vh.adjoint(), y, p.x);
  } else if (m >= n) {
    solve_triangular(context, r, top, p.x, unused, Part::upper);
  } else {
    // A = R^H Q^H, and the shortest solution has no part along the last n - m columns of Q.
    solve_triangular(context, r.adjoint(), p.b, top, unused, Part::lower);
    fill(context, c.block(m, 0, n - m, nrhs), 0, 0);
    ormqr(context, f.reflectors, f.tau, c, p.x, unused, false);
  }
}

void solve(Context& context, const LeastSquares& p, const Factors& f) {
  clear_info(context, p.info, p.a.count);
  flag_non_finite(context, p.b, Part::all, p.info, SHOAL_INFO_NOT_FINITE);
  inherit_info(context, f.info, p.info);
  if (smaller(p.a.rows, p.a.cols) == 0) {
    sum_residuals(context, p.b, {}, {}, p), fill(context, p.x, 0, 0);
  } else if (p.b.cols != 0) {
    find_solution(context, p, f);
  }
  flag_non_finite(context, p.x, Part::all, p.info, SHOAL_INFO_OVERFLOW);
  count_rank(context, f.s, p);
  copy(context, f.s, p.singular_values);
  for (const Batch& output : {p.x, p.residuals, p.singular_values}) invalidate(context, output, p.info);
}

}  // namespace

void lstsq_composite(Context& context, const LeastSquares& p) {
  const Index count = p.a.count, factor_bytes = FactorStorage::bytes(p);
  const Batch distinct = p.a.distinct();
  if (distinct.count < count && items_that_fit(context, distinct.count, 2 * factor_bytes) == distinct.count) {
    const FactorStorage storage(context, p, distinct.count);
    factor(context, distinct, storage.views(), p.rcond);
    const Factors repeated = storage.views().each([&](const Batch& batch) { return p.a.repeat(batch); });
    return in_chunks(count, chunk_length(context, count, solve_bytes(p)), [&](Index first, Index length) {
      solve(context, p.slice(first, length), repeated.slice(first, length));
    });
  }
  const Index chunk = chunk_length(context, count, factor_bytes + solve_bytes(p));
  const FactorStorage storage(context, p, chunk);
  in_chunks(count, chunk, [&](Index first, Index length) {
    const Factors factors = storage.views().slice(0, length);
    factor(context, p.a.slice(first, length), factors, p.rcond);
    solve(context, p.slice(first, length), factors);
  });
}

}  // namespace shoal::impl
