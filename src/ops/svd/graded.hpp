// The SVD of a graded matrix, with every singular value to high relative accuracy: Householder QR with complete
// pivoting, then one-sided Jacobi on R^H (Demmel, Gu, Eisenstat, Slapnicar, Veselic and Drmac, "Computing the singular
// value decomposition with high relative accuracy", 1999). Each column of R^H keeps its own power of two, so no square
// leaves the range.
#pragma once

#include "math/householder.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/jacobi.hpp"

namespace shoal::impl {

// A crew puts the columns of A into `a`, calls run(), and finds the results in `s`, `u` and `v`.
template <class Crew, class E>
class GradedSvd {
  using R = Real<E>;

 public:
  SHOAL_INLINE static int u_cols(const SvdProblem& p) { return p.u ? larger(p.a.cols, p.u.cols) : 0; }
  SHOAL_INLINE static int elements(const SvdProblem& p) {
    return (p.a.rows | 1) * (p.a.cols + u_cols(p)) + ((p.a.cols | 1) + 6) * p.a.cols;
  }

  SHOAL_INLINE GradedSvd(const Crew& crew, const SvdProblem& p, E* memory)
      : a{memory, p.a.rows | 1},
        u{a[p.a.cols], a.stride},
        v{u[u_cols(p)], p.a.cols | 1},
        s(reinterpret_cast<R*>(v[p.a.cols])),
        crew_(crew),
        p_(p),
        m_(p.a.rows),
        n_(p.a.cols),
        powers_(s + n_),
        rows_(powers_ + n_),
        cols_(rows_ + n_),
        tau_(v[n_] + Index{4} * n_),
        spare_(tau_ + n_) {}

  // The results of a failed matrix still need the poison.
  SHOAL_INLINE Outcome<R> run() const {
    // Half of the exponents above 1 leave room for sums, and add to the room for small entries.
    constexpr auto kTop = Number<R>(sizeof(Number<R>) == 4 ? 0x1p60 : 0x1p500);
    const R extent = find_pivot_column(0).size, power = larger(column_power(extent), R(1 / kTop));
    const R lift = reciprocal(power) * R(kTop), excess = p_.excess ? excess_of(extent) : R(1);
    crew_.for_each(0, n_, [&](int j) {
      for (int i = 0; i < m_; ++i) a[j][i] = a[j][i] * lift;
    });
    for (int k = 0; k < n_; ++k) annihilate(k);
    start_rotating();
    const ColumnLimits<R> limits(p_.iteration, n_, R(0x1p-4));
    const Mask<R> converged = orthogonalize(limits);
    normalize(limits.floor, reciprocal(lift) * reciprocal(excess));
    crew_.for_each(0, 1, [&](int) { order_and_complete(); });
    transform_back();
    Mask<R> in_range = !Mask<R>{};
    for (int j = 0; j < n_; ++j) in_range = in_range & is_finite(s[j]);
    return {eigh_info<R>(!Mask<R>{}, converged, in_range), excess};
  }

  const Rows<E> a, u, v;
  R* const s;

 private:
  struct Pivot {
    R index, size;
  };
  SHOAL_INLINE static Pivot first_largest(int first, int last, auto size) {
    Pivot best = {Number<R>(first), size(first)};
    for (int i = first + 1; i < last; ++i) {
      const R own = size(i);
      const Mask<R> better = own > best.size;
      best = {select(better, R(Number<R>(i)), best.index), select(better, own, best.size)};
    }
    return best;
  }
  // Exchanges entry k of a line of `length` with the later one that `other` numbers.
  SHOAL_INLINE static void exchange(E* line, Index stride, int length, int k, const R& other) {
    E own = line[k * stride];
    for (int i = k + 1; i < length; ++i) swap_where(other == R(Number<R>(i)), own, line[i * stride]);
    line[k * stride] = own;
  }
  // x -= tau w (w^H x) for reflector k.
  SHOAL_INLINE void reflect(int k, const E& tau, E* x) const {
    const E factor = -tau * inner_product<WholeColumns>(m_ - k, a[k] + k, x + k);
    for (int i = k; i < m_; ++i) x[i] = mul_add(factor, a[k][i], x[i]);
  }

  SHOAL_INLINE Pivot find_pivot_column(int k) const {
    crew_.for_each(k, n_, [&](int j) {
      R size = 0;
      for (int i = k; i < m_; ++i) size = larger(size, largest_part(a[j][i]));
      s[j] = size;
    });
    return first_largest(k, n_, [&](int j) { return s[j]; });
  }

  // It reflects even if the squares below the diagonal underflow, since those entries still change the rest.
  SHOAL_INLINE void annihilate(int k) const {
    const Pivot col = find_pivot_column(k);
    crew_.for_each(0, m_, [&](int i) { exchange(a[0] + i, a.stride, n_, k, col.index); });
    const Pivot row = first_largest(k, m_, [&](int i) { return largest_part(a[k][i]); });
    crew_.sync();
    crew_.for_each(0, n_, [&](int j) {
      exchange(a[j], 1, m_, k, row.index);
      if (j != k) return;
      const R power = column_power(row.size), inverse = reciprocal(power);
      for (int i = k; i < m_; ++i) a[k][i] = a[k][i] * inverse;
      const Reflector<E> h = make_reflector(a[k][k], squared_norm<WholeColumns>(m_ - k, a[k] + k), row.size > R(0));
      a[k][k] = h.head, tau_[k] = h.tau, v[k][k] = h.beta;
      powers_[k] = power, rows_[k] = row.index, cols_[k] = col.index;
    });
    crew_.for_each(k + 1, n_, [&](int j) { reflect(k, conj(tau_[k]), a[j]); });
  }

  // Column j of R^H is v[j] powers_[j], and u gathers the rotations.
  SHOAL_INLINE void start_rotating() const {
    crew_.for_each(0, n_, [&](int j) {
      const R inverse = reciprocal(powers_[j]);
      for (int i = 0; i < j; ++i) v[j][i] = R(0);
      for (int i = j + 1; i < n_; ++i) v[j][i] = conj(a[i][j]) * inverse;
    });
    crew_.for_each(0, u_cols(p_), [&](int j) {
      for (int i = 0; i < m_; ++i) u[j][i] = R(i == j ? 1 : 0);
    });
  }

  // The rounds, and the rotations that matter, are those of orthogonalize_columns.
  SHOAL_INLINE Mask<R> orthogonalize(const ColumnLimits<R>& limits) const {
    int pairs = 1;
    while (2 * pairs < n_) pairs *= 2;
    Mask<R> active = !Mask<R>{};
    for (int sweep = 0; sweep <= limits.sweeps && crew_.in_step(active); ++sweep) {
      Mask<R> again{};
      for (int top = pairs; top > 0; top /= 2) {
        for (int round = 2 * top - 1; round >= top; --round) {
          crew_.for_each(0, pairs, [&](int pair) {
            const int p = (pair & -top) * 2 + (pair & (top - 1)), q = p ^ round;
            if (q < n_) again = again | rotate(p, q, limits, active, sweep == limits.sweeps);
          });
        }
      }
      active = crew_.in_crew(again);
    }
    return !active;
  }

  // Returns where another sweep is needed. Pivoting has kept the ratio of the powers from being large. The sine is
  // ratio t, and t is what acts on the scaled columns.
  SHOAL_INLINE Mask<R> rotate(int p, int q, const ColumnLimits<R>& limits, const Mask<R>& active,
                              bool only_look) const {
    E *x = v[p], *y = v[q];
    const R xx = squared_norm<WholeColumns>(n_, x), yy = squared_norm<WholeColumns>(n_, y);
    const E yx = inner_product<WholeColumns>(n_, y, x);
    const R ratio = powers_[q] * reciprocal(powers_[p]), half = (ratio * ratio * yy - xx) * R(0.5);
    const R squared = abs_squared(yx * ratio), radicand = mul_add(half, half, squared);
    const Mask<R> turn = active & limits.oblique(xx, yy, abs_squared(yx)) & (radicand > R(kSmallestNormal<R>));
    if (only_look || !any(turn)) return turn;
    const R cosine = abs(half) + fast_sqrt(radicand), inverse = inverse_root(mul_add(cosine, cosine, squared));
    const E t = yx * select(turn, times_sign(inverse, half), R(0));
    const Rotation<E> rotation = {select(turn, cosine * inverse, R(1)), t * ratio};
    const E back = -rotation.s * ratio;
    for (int i = 0; i < n_; ++i) {
      const E old = x[i];
      x[i] = mul_add(back, y[i], old * rotation.c), y[i] = mul_add(conj(t), old, y[i] * rotation.c);
    }
    for (int i = 0; i < (p_.u ? n_ : 0); ++i) rotation.apply(u[p][i], u[q][i]);
    const R slight = kEps<R> / Number<R>(n_);
    return turn & ((abs_squared(yx) > slight * (xx * yy)) | (abs_squared(t) > slight));
  }

  SHOAL_INLINE void normalize(const R& floor, const R& unlift) const {
    crew_.for_each(0, n_, [&](int j) {
      const R squares = squared_norm<WholeColumns>(n_, v[j]);
      const R inverse = select(squares > floor, inverse_root(squares), R(0));
      s[j] = sqrt(squares) * powers_[j] * unlift;
      for (int i = 0; i < n_; ++i) v[j][i] = v[j][i] * inverse;
    });
  }

  SHOAL_INLINE void order_and_complete() const {
    const Triplets<R, Rows<E>, int, int> adjoint = {s, v, u, n_, n_, n_, n_, bool(p_.vh), bool(p_.u)};
    if (p_.sort) adjoint.sort_descending();
    for (int k = p_.sort ? -1 : n_ - 1; k >= 0; --k)
      for (int j = k + 1; j < n_; ++j) adjoint.exchange(cols_[k] == R(Number<R>(j)), k, j);
    if (!p_.vh) return;
    R missing = 0;
    for (int j = 0; j < n_; ++j) missing += select(squared_norm<WholeColumns>(n_, v[j]) == R(0), R(1), R(0));
    complete_basis<WholeColumns>(adjoint, n_, missing, spare_);
  }

  SHOAL_INLINE void transform_back() const {
    crew_.for_each(0, u_cols(p_), [&](int j) {
      for (int k = n_ - 1; k >= 0; --k) reflect(k, tau_[k], u[j]);
      for (int k = n_ - 1; k >= 0; --k) exchange(u[j], 1, m_, k, rows_[k]);
    });
    crew_.for_each(0, p_.vh ? n_ : 0, [&](int j) {
      for (int k = n_ - 1; k >= 0; --k) exchange(v[j], 1, n_, k, cols_[k]);
    });
  }

  const Crew& crew_;
  const SvdProblem& p_;
  int m_, n_;
  R *powers_, *rows_, *cols_;  // of each step's pivot
  E *tau_, *spare_;
};

// Writes the results of one matrix. pick(x) is that matrix's number in the element x.
template <class T, class Solver>
SHOAL_INLINE void store_graded(const auto& crew, const SvdProblem& p, Index m, bool due, const Solver& solver,
                               const auto& outcome, auto pick) {
  using R = Real<T>;
  const auto info = static_cast<std::int32_t>(pick(outcome.info));
  const R poison = info == 0 || info == p.tolerated() ? 0 : kNaN<R>;
  crew.for_each(0, due ? larger(p.s.rows, larger(p.u ? p.u.cols : 0, 1)) : 0, [&](int k) {
    if (k == 0) Outcome<R>{R(info), pick(outcome.excess)}.store(p, m);
    if (k < p.s.rows) p.s.matrix<R>(m)(k, 0) = pick(solver.s[k]) + poison;
    if (p.u && k < p.u.cols) {
      const Matrix<T> u = p.u.matrix<T>(m);
      for (int i = 0; i < p.u.rows; ++i) u.set(i, k, pick(solver.u[k][i]) + filled<T>(poison));
    }
    if (p.vh && k < p.vh.rows) {
      const Matrix<T> vh = p.vh.matrix<T>(m);
      for (int i = 0; i < p.vh.cols; ++i) vh.set(k, i, conj(pick(solver.v[k][i])) + filled<T>(poison));
    }
  });
}

}  // namespace shoal::impl
