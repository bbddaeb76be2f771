#include "core/scratch.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/steps.hpp"
#include "ops/lstsq/tuning.hpp"
#include "ops/lstsq/weights.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct FlagDeficient {
  Batch factors;
  double rcond;
  std::int32_t* info;
  SHOAL_INLINE void operator()(Index m) const {
    const Matrix<T> r = factors.matrix<T>(m);
    const auto size = [&](int k) { return abs(real(r(k, k))); };
    if (info[m] == 0) info[m] = std::int32_t(rank_info<Real<T>>(factors.cols, factors.cols, rcond, size));
  }
};

// Two measures of rows [first, last) of a column. That of a whole column is that of its parts' measures.
struct LargestPart {
  template <class T>
  SHOAL_INLINE static Real<T> of(const Matrix<T>& x, int first, int last, int col) {
    Extent<Real<T>> extent;
    for (int i = first; i < last; ++i) extent.add(x(i, col));
    return extent.value();
  }
};
struct Norm {
  template <class T>
  SHOAL_INLINE static double squares(const Matrix<T>& x, int first, int last, int col) {
    double sum = 0;
    sum_in_blocks(first, last, [&](int i) { sum += abs_squared(convert<Complex<double>>(x(i, col))); }, sum);
    return sum;
  }
  template <class T>
  SHOAL_INLINE static Real<T> of(const Matrix<T>& x, int first, int last, int col) {
    return Real<T>(sqrt(squares(x, first, last, col)));
  }
};

template <class T, class Measure>
struct MeasureParts {
  Batch whole, parts;
  SHOAL_INLINE auto operator()(Index m) const {
    return [rows = whole.rows, x = whole.matrix<T>(m), to = parts.matrix<T>(m)](int part, int col) {
      const int first = part * kRowsPerTask;
      to(part, col) = Measure::of(x, first, first + smaller(rows - first, kRowsPerTask), col);
    };
  }
};

// Calls use(columns) with short columns that have the same measure as those of `x`.
template <class T, class Measure, class Use>
void with_short_columns(Context& context, const Batch& x, const Use& use) {
  if (x.rows <= kRowsPerTask) return use(x);
  const Temporary parts(context, x.count, {x.dtype, (x.rows - 1) / kRowsPerTask + 1, x.cols});
  for_each_element(context, parts, MeasureParts<T, Measure>{x, parts});
  with_short_columns<T, Measure>(context, parts, use);
}

// What to divide a column of B by. Its solution may be 1 / eps times as large as `extent` over the norm of A.
template <class R>
SHOAL_INLINE R side_power(R extent, R norm) {
  const R step = kEps<R> * kEps<R>, most = (norm > 0 ? smaller(norm * kEps<R>, R(1)) : 1) / kUnderflow<R>;
  const R above = extent > most ? smaller(power_of_two_below(extent / most), 1 / step) : 1;
  return extent < kUnderflow<R> ? step : above;
}

// Zero replaces NaN and Inf, so that they fail no other column.
template <class T>
SHOAL_INLINE T scaled_entry(const T& x, Real<T> power) {
  return is_finite(x) ? x * reciprocal(power) : T(0);
}

// It scales the columns too, if `scaled` is present.
template <class T>
struct ChoosePowers {
  using R = Real<T>;
  Batch b, leading, of_b, scaled;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int col) {
      const Matrix<T> from = b.matrix<T>(m);
      const R extent = LargestPart::of(from, 0, b.rows, col);
      if (!is_finite(extent)) info[m] = SHOAL_INFO_NOT_FINITE;
      const R power = of_b.pointer<R>(m)[col] = side_power<R>(extent, leading.rows == 0 ? 0 : abs(*leading_entry(m)));
      if (!scaled) return;
      const Matrix<T> to = scaled.matrix<T>(m);
      for (int i = 0; i < b.rows; ++i) to(i, col) = scaled_entry(from.get(i, col), power);
    };
  }
  // A singular value, or the real part of an entry of R.
  SHOAL_INLINE const R* leading_entry(Index m) const {
    return leading.dtype == b.dtype ? reinterpret_cast<R*>(leading.pointer<T>(m)) : leading.pointer<R>(m);
  }
};

template <class T>
struct ScaleSides {
  Batch b, scaled, of_b;
  SHOAL_INLINE auto operator()(Index m) const {
    return [from = b.matrix<T>(m), to = scaled.matrix<T>(m), powers = of_b.pointer<Real<T>>(m)](int row, int col) {
      to(row, col) = scaled_entry(from.get(row, col), powers[col]);
    };
  }
};

template <class T>
struct UnscaleSolution {
  using R = Real<T>;
  Batch x, of_a, of_b;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [solution = x.matrix<T>(m), excess = *of_a.pointer<R>(m), powers = of_b.pointer<R>(m), code = info + m](
               int row, int col) {
      T& entry = solution(row, col);
      if (powers[col] != excess) entry = times_powers(entry, powers[col], 1 / excess);
      if (!is_finite(entry) && *code == 0) *code = SHOAL_INFO_OVERFLOW;
    };
  }
};

template <class T>
struct Project {
  using R = Real<T>;
  Batch tail, y, s, of_b, residuals;
  double rcond;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int col) {
      double sum = residuals ? Norm::squares(tail.matrix<T>(m), 0, tail.rows, col) : 0;
      if (y) {
        const Matrix<R> values = s.matrix<R>(m);
        const Matrix<T> x = y.matrix<T>(m);
        const int rank = rank_of(values, s.rows, rcond);
        if (rank < s.rows) sum += Norm::squares(x, rank, s.rows, col);
        for (int k = 0; k < s.rows; ++k) x(k, col) = k < rank ? x(k, col) / values(k, 0) : T(0);
      }
      const double power = of_b.pointer<R>(m)[col];
      if (residuals) residuals.matrix<R>(m)(col, 0) = R(sum * power * power);
    };
  }
};

// R is that of A over the excess of its QR, which for weighed copies is 1, like that of the SVD.
template <class R>
SHOAL_INLINE bool is_stiff(const LeastSquares& p, const Factors& f, Index m) {
  const Matrix<R> s = f.s.matrix<R>(m);
  const int n = f.s.rows;
  return p.weighed && f.reflectors && rank_of(s, n, p.rcond) == n && are_far_apart(s(n - 1, 0), s(0, 0));
}

template <class T>
struct SubstituteWhereStiff {
  LeastSquares p;
  Factors f;
  Batch c;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int col) {
      if (!is_stiff<Real<T>>(p, f, m)) return;
      const Matrix<T> r = f.reflectors.matrix<T>(m), y = c.matrix<T>(m), x = p.x.matrix<T>(m);
      for (int i = c.rows - 1; i >= 0; --i) {
        checkpoint(c.rows);
        T sum = y(i, col);
        for (int k = i + 1; k < c.rows; ++k) sum = mul_add(-r(i, k), y(k, col), sum);
        x.set(i, col, y(i, col) = sum / real(r(i, i)));
      }
    };
  }
};

template <class R>
SHOAL_INLINE void report_one(const LeastSquares& p, const Batch& s, const Batch& of_a, Index m,
                             bool with_values = true) {
  const bool failed = p.info[m] != 0;
  const int full = smaller(p.a.rows, p.a.cols);
  const Matrix<R> values = s ? s.matrix<R>(m) : Matrix<R>{};
  if (p.rank) *p.rank.pointer<std::int32_t>(m) = failed ? 0 : (s ? rank_of(values, full, p.rcond) : full);
  if (failed && p.residuals) fill_with_nan(p.residuals.matrix<R>(m), p.residuals.rows, 1, Part::all);
  if (!p.singular_values || !with_values) return;
  const Matrix<R> to = p.singular_values.matrix<R>(m);
  const R excess = failed ? kNaN<R> : *of_a.pointer<R>(m);
  for (int k = 0; k < full; ++k) to(k, 0) = values(k, 0) * excess;
}

template <class R>
struct Report {
  LeastSquares p;
  Batch s, of_a;
  SHOAL_INLINE void operator()(Index m) const { report_one<R>(p, s, of_a, m, false); }
};

// Column j of `values` belongs to system j of a run that shares `s` and `of_a`.
template <class R>
struct ReportValues {
  Batch s, of_a, values;
  const std::int32_t* info;
  SHOAL_INLINE auto operator()(Index run) const {
    const Index first = run * values.cols;
    return [from = s.matrix<R>(first), to = values.matrix<R>(run), excess = *of_a.pointer<R>(first),
            codes = info + first](int k, int j) { to(k, j) = codes[j] != 0 ? kNaN<R> : from(k, 0) * excess; };
  }
};

// Calls f(i) for first <= i < last <= kMost, unrolled so that i can name a register.
template <int kMost, int kFrom = 0>
SHOAL_INLINE void for_registers(int first, int last, const auto& f) {
  if (kFrom >= first && kFrom < last) f(kFrom);
  if constexpr (kFrom + 1 < kMost) for_registers<kMost, kFrom + 1>(first, last, f);
}

// x = V diag(1 / s) U^H Q^H b for at most 2 N rows and N columns. Each factor is read once, along its memory.
template <class T, int N>
struct SolveShort {
  using R = Real<T>;
  static constexpr int M = 2 * N;
  LeastSquares p;
  Factors f;

  // Sets c to Q^H b / power, and returns the power.
  SHOAL_INLINE R reflect_side(Index m, T (&c)[M], std::int32_t& info) const {
    const int rows = p.a.rows;
    const Matrix<T> b = p.b.matrix<T>(m);
    Extent<R> extent;
    for_registers<M>(0, rows, [&](int i) { extent.add(c[i] = b.get(i, 0)); });
    if (!is_finite(extent.value())) info = SHOAL_INFO_NOT_FINITE;
    const R power = side_power(extent.value(), *f.s.pointer<R>(m)), inverse = reciprocal(power);
    for_registers<M>(0, rows, [&](int i) { c[i] = c[i] * inverse; });
    if (!f.reflectors) return power;
    const Matrix<T> reflectors = f.reflectors.matrix<T>(m), tau = f.tau.matrix<T>(m);
    for_registers<N>(0, p.a.cols, [&](int k) {
      T v[M] = {}, dot = c[k];
      for_registers<M>(k + 1, rows, [&](int i) { v[i] = reflectors(i, k); });
      for_registers<M>(k + 1, M, [&](int i) { dot = mul_add(conj(v[i]), c[i], dot); });
      dot = -conj(tau(k, 0)) * dot, c[k] += dot;
      for_registers<M>(k + 1, M, [&](int i) { c[i] = mul_add(v[i], dot, c[i]); });
    });
    return power;
  }

  // y += A^H x
  SHOAL_INLINE static void add_product(const Matrix<T>& a, int rows, int cols, const T* x, T* y) {
    for_registers<N>(
        0, rows, [&](int i) { for_registers<N>(0, cols, [&](int j) { y[j] = mul_add(conj(a(i, j)), x[i], y[j]); }); });
  }

  __attribute__((flatten)) SHOAL_INLINE void operator()(Index m) const {
    const int n = p.a.cols, k = f.s.rows;
    const Matrix<R> s = f.s.matrix<R>(m);
    std::int32_t info = *f.info.pointer<std::int32_t>(m);
    T c[M] = {}, y[N] = {}, x[N] = {};
    const R power = reflect_side(m, c, info), excess = *f.excess.pointer<R>(m);
    add_product(f.u.matrix<T>(m), k, k, c, y);
    const int rank = rank_of(s, k, p.rcond);
    if (p.residuals) {
      double sum = 0;
      for_registers<M>(k, p.a.rows, [&](int i) { sum += abs_squared(convert<Complex<double>>(c[i])); });
      for_registers<N>(rank, k, [&](int i) { sum += abs_squared(convert<Complex<double>>(y[i])); });
      *p.residuals.pointer<R>(m) = R(sum * double(power) * double(power));
    }
    for_registers<N>(0, rank, [&](int i) { y[i] = y[i] / s(i, 0); });
    add_product(f.vh.matrix<T>(m), rank, n, y, x);
    if (is_stiff<R>(p, f, m)) {
      const Matrix<T> r = f.reflectors.matrix<T>(m);
      for_registers<N>(N - n, N, [&](int from_end) {
        const int i = N - 1 - from_end;
        for_registers<N>(i + 1, n, [&](int j) { c[i] = mul_add(-r(i, j), x[j], c[i]); });
        x[i] = c[i] / real(r(i, i));
      });
    }
    if (power != excess) for_registers<N>(0, n, [&](int j) { x[j] = times_powers(x[j], power, 1 / excess); });
    for_registers<N>(0, n, [&](int j) { info = info == 0 && !is_finite(x[j]) ? SHOAL_INFO_OVERFLOW : info; });
    const Matrix<T> to = p.x.matrix<T>(m);
    for_registers<N>(0, n, [&](int j) { to.set(j, 0, info == 0 ? x[j] : filled<T>(kNaN<R>)); });
    p.info[m] = info;
    report_one<R>(p, f.s, f.excess, m);
  }
};

}  // namespace

void solve_short(Context& context, const LeastSquares& p, const Factors& f) {
  gpu::with_bucket<kShortBuckets>(p.a.dtype, short_order(p), [&]<class T, Bucket kBucket>() {
    for_each_matrix(context, p.a.count, SolveShort<T, kBucket.order>{p, f});
  });
}

void scale_sides(Context& context, const LeastSquares& p, const Batch& leading, const Batch& scaled,
                 const Batch& of_b) {
  with_type(p.a.dtype, [&]<class T>() {
    // The shortest columns are not worth a pass of their own.
    if (p.b.rows <= 16) return for_each_element(context, of_b, ChoosePowers<T>{p.b, leading, of_b, scaled, p.info});
    with_short_columns<T, LargestPart>(context, p.b, [&](const Batch& columns) {
      for_each_element(context, of_b, ChoosePowers<T>{columns, leading, of_b, {}, p.info});
    });
    for_each_element(context, scaled, ScaleSides<T>{p.b, scaled, of_b});
  });
}

void unscale_solution(Context& context, const LeastSquares& p, const Batch& of_a, const Batch& of_b) {
  with_type(p.a.dtype, [&]<class T>() { for_each_element(context, p.x, UnscaleSolution<T>{p.x, of_a, of_b, p.info}); });
}

void flag_deficient(Context& context, const Batch& factors, double rcond, std::int32_t* info) {
  with_type(factors.dtype,
            [&]<class T>() { for_each_matrix(context, factors.count, FlagDeficient<T>{factors, rcond, info}); });
}

void project(Context& context, const Batch& tail, const Batch& y, const Batch& s, const Batch& of_b,
             const LeastSquares& p) {
  if (!p.residuals && !y) return;
  with_type(p.a.dtype, [&]<class T>() {
    with_short_columns<T, Norm>(context, p.residuals ? tail : Batch{}, [&](const Batch& columns) {
      for_each_element(context, of_b, Project<T>{columns, y, s, of_b, p.residuals, p.rcond});
    });
  });
}

void substitute_where_stiff(Context& context, const LeastSquares& p, const Factors& f, const Batch& c) {
  with_type(p.a.dtype,
            [&]<class T>() { for_each_element(context, c.block(0, 0, 1, c.cols), SubstituteWhereStiff<T>{p, f, c}); });
}

void report(Context& context, const Batch& s, const Batch& of_a, const LeastSquares& p) {
  with_type(p.a.dtype, [&]<class T>() {
    for_each_matrix(context, of_a.count, Report<Real<T>>{p, s, of_a});
    if (!p.singular_values) return;
    const Batch values = side_by_side(p.singular_values, is_shared(s) ? s.count : 1).value_or(p.singular_values);
    for_each_element(context, values, ReportValues<Real<T>>{s, of_a, values, p.info});
  });
}

}  // namespace shoal::impl
