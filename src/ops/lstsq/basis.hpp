// Least squares for many b with one A = U M, where U has orthonormal columns: c = U^H b, x = M^+ c, and the residual is
// b - U c. That is one pass over b, for a number or a SIMD pack.
#pragma once

#include <utility>

#include "core/scratch.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/methods.hpp"

namespace shoal::impl {

// What a lane needs of A, as lines of K entries that are padded with zeros:
// - the m rows of U, without the columns whose singular values count as zero;
// - the K rows of V diag(1 / s), or of R with its diagonal inverted, for A over a power of two and its excess;
// - the singular values;
// - the Facts.
template <class T, int K>
struct Record {
  struct alignas(16) Line {
    T at[K];
  };
  enum Fact : std::uint8_t { inverse_power, inverse_excess, rank, info };

  const Line* lines;
  int m;

  SHOAL_INLINE const Line& solver(int row) const { return lines[m + row]; }
  SHOAL_INLINE Real<T> singular_value(int k) const { return real(lines[m + K].at[k]); }
  SHOAL_INLINE Real<T> operator[](Fact fact) const { return real(lines[m + K + 1].at[fact]); }
};

inline Room room_for_record(const Batch& a, int line) { return {a.dtype, a.rows + line + 2, line}; }

// sum + line . c
template <class E, int K, int... k>
SHOAL_INLINE E add_line_product(E sum, const auto& line, const E (&c)[K], std::integer_sequence<int, k...> /*all*/) {
  E sums[] = {sum, E(Real<E>(0))};
  ((sums[k % 2] = mul_add(convert<E>(line.at[k]), c[k], sums[k % 2])), ...);
  return sums[0] + sums[1];
}

// The coordinates c of a right-hand side, and the squares of b - U c.
template <class E, int K>
class Projection {
  using R = Real<E>;
  using Of = Record<Stored<E>, K>;
  // A GPU reads a copy in wide loads, and the CPU broadcasts each entry from memory.
  using Line = std::conditional_t<kLanes<E> == 1, typename Of::Line, const typename Of::Line&>;

 public:
  // b(i) is its row i.
  SHOAL_INLINE Projection(Of record, bool wants_residual, const auto& b) {
    project(record, b, std::make_integer_sequence<int, K>{});
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      const Line line = record.lines[i];
      const E left = add_line_product(-b(i), line, c, std::make_integer_sequence<int, K>{});
      squares = dot_add(left, left, squares);
    };
    if (wants_residual && record[Of::rank] < Number<E>(record.m)) sum_rows(record.m, add_row, squares);
  }

  // Whether b is so far inside the range that scaling it would change nothing.
  SHOAL_INLINE Mask<R> is_moderate() const {
    constexpr auto kMost = Number<E>(sizeof(Number<E>) == 4 ? 0x1p40 : 0x1p400);
    const R along = add_squares<E>(0, 0, Fixed<K>{}, c);
    return (along > R(1 / kMost)) & (along + squares < R(kMost));
  }

  E c[K];
  R squares = 0;

 private:
  // On a GPU a term of the long sum is several rows, which spares the loop's own instructions.
  SHOAL_INLINE static void sum_rows(int m, const auto& add_row, auto&... sums) {
    constexpr int kRun = kLanes<E> == 1 ? 4 : 1;
    const auto add_run = [&](int run) __attribute__((always_inline)) {
      SHOAL_UNROLL
      for (int i = 0; i < kRun; ++i) add_row(run * kRun + i);
    };
    SHOAL_UNROLL_BY(1)
    for (int i = m / kRun * kRun; i < m; ++i) add_row(i);
    sum_in_blocks(0, m / kRun, add_run, sums...);
  }

  template <int... k>
  SHOAL_INLINE void project(Of record, const auto& b, std::integer_sequence<int, k...> /*all*/) {
    E sums[] = {E(R(0 * k))...};
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      const Line line = record.lines[i];
      const E entry = b(i);
      ((sums[k] = mul_add(conj(convert<E>(line.at[k])), entry, sums[k])), ...);
    };
    sum_rows(record.m, add_row, sums[k]...);
    ((c[k] = sums[k]), ...);
  }
};

// Solves a lane's right-hand sides one after another, and gathers their info.
template <class E, int K>
class BasisSolver {
  using R = Real<E>;
  using Of = Record<Stored<E>, K>;

 public:
  SHOAL_INLINE BasisSolver(const LeastSquares& p, Of record)
      : record_(record), by_qr_(p.by_qr), wants_residual_(p.residuals) {}

  // Returns the residual.
  SHOAL_INLINE R solve(const E* b, E (&x)[K]) {
    R largest = 0;
    SHOAL_UNROLL_BY(4)
    for (int i = 0; i < record_.m; ++i) largest = larger(largest, largest_part(b[i]));
    const R power = column_power(largest), inverse = reciprocal(power);
    const Projection<E, K> of_b(record_, wants_residual_,
                                [&](int i) __attribute__((always_inline)) { return b[i] * inverse; });
    find_solution(of_b.c, power, x);
    return of_b.squares * power * power;
  }

  // From the coordinates of b / power.
  SHOAL_INLINE void find_solution(const E (&c)[K], const R& power, E (&x)[K]) {
    // NaN or Inf in b reaches every coordinate, as does a failure of the factorization.
    if (record_[Of::info] >= 0) finite_ = finite_ & is_finite(c[0]);
    by_qr_ ? substitute(c, x) : multiply(c, x);
    SHOAL_UNROLL
    for (int k = 0; k < K; ++k)
      solutions_.add(x[k] = times_powers(x[k], power, R(record_[Of::inverse_power])) * R(record_[Of::inverse_excess]));
  }

  SHOAL_INLINE R info() const { return lstsq_info<R>(finite_, R(record_[Of::info]), is_finite(solutions_.value())); }

 private:
  SHOAL_INLINE void multiply(const E (&c)[K], E (&x)[K]) const {
    SHOAL_UNROLL
    for (int i = 0; i < K; ++i)
      x[i] = add_line_product(E(R(0)), record_.solver(i), c, std::make_integer_sequence<int, K>{});
  }

  SHOAL_INLINE void substitute(const E (&c)[K], E (&x)[K]) const {
    SHOAL_UNROLL
    for (int i = K - 1; i >= 0; --i) {
      E sum = c[i];
      SHOAL_UNROLL
      for (int k = i + 1; k < K; ++k) sum = mul_add(-convert<E>(record_.solver(i).at[k]), x[k], sum);
      x[i] = sum * R(real(record_.solver(i).at[i]));
    }
  }

  Of record_;
  bool by_qr_, wants_residual_;
  Mask<R> finite_ = !Mask<R>{};
  Extent<R> solutions_;
};

// Writes the rank of system m, and spoils its solution and residuals if it has failed.
template <class T, int K>
SHOAL_INLINE void finish_system(const LeastSquares& p, Index m, const Record<T, K>& record, bool failed) {
  if (p.rank) *p.rank.pointer<std::int32_t>(m) = failed ? 0 : std::int32_t(record[Record<T, K>::rank]);
  if (!failed) return;
  fill_with_nan(p.x.matrix<T>(m), p.x.rows, p.x.cols, Part::all);
  if (p.residuals) fill_with_nan(p.residuals.matrix<Real<T>>(m), p.residuals.rows, 1, Part::all);
}

}  // namespace shoal::impl
