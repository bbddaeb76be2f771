#include "core/scratch.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/steps.hpp"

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

// It scales the columns too, if `scaled` is present.
template <class T>
struct ChoosePowers {
  using R = Real<T>;
  Batch b, leading, of_b, scaled;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int col) {
      const Matrix<T> from = b.matrix<T>(m);
      const R extent = LargestPart::of(from, 0, b.rows, col), step = kEps<R> * kEps<R>;
      if (!is_finite(extent)) info[m] = SHOAL_INFO_NOT_FINITE;
      // The solution may be 1 / eps times as large as b over the norm of A.
      const R size = leading.rows == 0 ? 0 : abs(*leading_entry(m));
      const R most = (size > 0 ? smaller(size * kEps<R>, R(1)) : 1) / kUnderflow<R>;
      const R above = extent > most ? smaller(power_of_two_below(extent / most), 1 / step) : 1;
      const R power = of_b.pointer<R>(m)[col] = extent < kUnderflow<R> ? step : above;
      if (!scaled) return;
      const Matrix<T> to = scaled.matrix<T>(m);
      for (int i = 0; i < b.rows; ++i) to(i, col) = from.get(i, col) * reciprocal(power);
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
      to(row, col) = from.get(row, col) * reciprocal(powers[col]);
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

template <class R>
struct Report {
  LeastSquares p;
  Batch s, of_a;
  SHOAL_INLINE void operator()(Index m) const {
    const bool failed = p.info[m] != 0;
    const int full = smaller(p.a.rows, p.a.cols);
    const Matrix<R> values = s ? s.matrix<R>(m) : Matrix<R>{};
    if (p.rank) *p.rank.pointer<std::int32_t>(m) = failed ? 0 : (s ? rank_of(values, full, p.rcond) : full);
    if (failed && p.residuals) fill_with_nan(p.residuals.matrix<R>(m), p.residuals.rows, 1, Part::all);
    if (!p.singular_values) return;
    const Matrix<R> to = p.singular_values.matrix<R>(m);
    const R excess = failed ? kNaN<R> : *of_a.pointer<R>(m);
    for (int k = 0; k < full; ++k) to(k, 0) = values(k, 0) * excess;
  }
};

}  // namespace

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

void report(Context& context, const Batch& s, const Batch& of_a, const LeastSquares& p) {
  with_type(p.a.dtype, [&]<class T>() { for_each_matrix(context, of_a.count, Report<Real<T>>{p, s, of_a}); });
}

}  // namespace shoal::impl
