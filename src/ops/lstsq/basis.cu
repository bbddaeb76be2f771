// Factors each distinct matrix, and writes its record for the kernels of basis.hpp.
#include "ops/lstsq/basis.hpp"

#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/lstsq/steps.hpp"
#include "ops/lstsq/tuning.hpp"
#include "ops/lstsq/weights.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {
namespace {

// A / excess is U diag(s) `square`, or U `square` if there is no `s`.
template <class T>
struct WriteRecords {
  using R = Real<T>;
  Batch u, s, square, excess, codes, records;
  double rcond;
  Batch q = {}, inverse = {};  // of a weighed A: its Q and the inverse of its R, which serve if it is stiff

  SHOAL_INLINE T entry(Index m, int row, int k) const {
    const int n = u.cols, line = records.cols, i = row - u.rows;
    const Matrix<T> right = square.matrix<T>(m);
    const int rank = s ? rank_of(s.matrix<R>(m), n, rcond) : n;
    const bool stiff = q && rank == n && are_far_apart(s.pointer<R>(m)[n - 1], *s.pointer<R>(m));
    if (i < 0) return k < rank ? (stiff ? q : u).template matrix<T>(m)(row, k) : T(0);

    // The power lies midway between the largest and the least divisor, so that no quotient leaves the range.
    const auto divisor = [&](int j) { return s ? s.pointer<R>(m)[j] : real(right(j, j)); };
    R least = kInfinity<R>, largest = 0;
    for (int j = 0; j < rank; ++j) least = smaller(least, abs(divisor(j))), largest = larger(largest, abs(divisor(j)));
    const R power = rank == 0 ? 1 : column_power(sqrt(least) * sqrt(largest)), own_excess = *excess.pointer<R>(m);
    if (i < line) {
      if (i >= n || k >= rank) return T(0);
      if (stiff) return inverse.matrix<T>(m)(i, k) * power;
      if (s) return conj(right(k, i)) * (power / divisor(k));
      return i == k ? T(power / divisor(k)) : right(i, k) / power;
    }
    if (i == line) return s && k < n ? divisor(k) * own_excess : 0;
    return k == 0 ? 1 / power : (k == 1 ? 1 / own_excess : R(k == 2 ? rank : *codes.pointer<std::int32_t>(m)));
  }

  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int row, int k) { records.matrix<T>(m)(row, k) = entry(m, row, k); };
  }
};

void write_records(Context& context, const LeastSquares& p, const Batch& a, const Batch& records) {
  const int n = a.cols;
  const shoal_dtype real = real_dtype(a.dtype);
  const Temporary u(context, a.count, {a.dtype, a.rows, n}), square(context, a.count, {a.dtype, n, n}),
      s(context, a.count, {p.by_qr ? 0 : real, n}), excess(context, a.count, {real, 1}),
      codes(context, a.count, kOneInteger);
  const shoal_dtype both = p.weighed && !p.by_qr ? a.dtype : 0;
  const Temporary q(context, a.count, {both, a.rows, n}), inverse(context, a.count, {both, n, n});
  if (q) {
    qr(context, a, q, square, codes.elements());
    fill(context, inverse, 0, 1);
    solve_triangular(context, square, inverse, inverse, nullptr, Part::upper);
  }
  if (p.by_qr) {
    qr_in_range(context, a, u, square, excess, codes.elements());
    flag_deficient(context, square, p.rcond, codes.elements());
  } else {
    svd(context, {.a = a, .u = u, .s = s, .vh = square, .info = codes.elements(), .excess = excess});
  }
  with_type(a.dtype, [&]<class T>() {
    for_each_element(context, records, WriteRecords<T>{u, s, square, excess, codes, records, p.rcond, q, inverse});
  });
}

Room record_of(const Batch& a) {
  return gpu::with_bucket<kBasisBuckets, Room>(
      a.dtype, a.cols, [&]<class T, Bucket kBucket>() { return room_for_record(a, kBucket.order); });
}

}  // namespace

bool bases_fit(Context& context, const LeastSquares& p) {
  const Batch& a = p.a;
  if (p.weights || p.b.cols == 0 || a.cols == 0 || a.cols > smaller(a.rows, largest_order(kBasisBuckets, a.dtype)) ||
      a.rows > 1 << 16)
    return false;
  const Index bytes = record_of(a).bytes(), distinct = a.distinct().count;
  if (context.on_gpu() && bytes + 32 * ((a.rows | 1) * size_of(a.dtype) + 4) > kBasisBytes) return false;
  return items_that_fit(context, distinct, 4 * bytes) == distinct;
}

void with_bases(Context& context, const LeastSquares& p, void (*solve)(Context&, const LeastSquares&, const Batch&)) {
  const Batch distinct = p.a.distinct();
  const Temporary records(context, distinct.count, record_of(p.a));
  write_records(context, p, distinct, records);
  solve(context, p, p.a.repeat(records));
}

}  // namespace shoal::impl
