// One-sided Jacobi for one lane: rotates the columns of B = A V until they are orthogonal; then B = U diag(s).
// (Hestenes, "Inversion of matrices by biorthogonalization and related results", 1958.)
#pragma once

#include "core/checkpoint.hpp"
#include "math/long_sum.hpp"
#include "math/rotation.hpp"
#include "ops/svd/conventions.hpp"
#include "ops/svd/fast_rotation.hpp"

namespace shoal::impl {

// The scaled matrix is multiplied by this, so that fourth powers of the columns that count are normal numbers.
inline constexpr int kHeadroom = 1024;

// When to rotate, and when to stop.
template <class R>
struct ColumnLimits {
  R cosine_squared;  // the most that may be left between two columns
  R floor;           // a column whose squares sum to at most this is rounding noise, and has no direction
  int sweeps;

  // Rounding alone leaves cosines that grow as the root of the columns' length.
  SHOAL_INLINE ColumnLimits(const Iteration& iteration, int rows, const R& norm_squared)
      : floor(norm_squared * R(kEps<R> * kEps<R> / 4)), sweeps(iteration.max_sweeps != 0 ? iteration.max_sweeps : 100) {
    const auto tol = static_cast<Number<R>>(smaller(iteration.tol, 1.0));
    cosine_squared = larger(tol * tol, kEps<R> * kEps<R> * Number<R>(smaller(larger(rows, 16), 512)) / 4);
  }
  SHOAL_INLINE Mask<R> oblique(const R& xx, const R& yy, const R& xy_squared) const {
    return (xy_squared > cosine_squared * (xx * yy)) & (smaller(xx, yy) > floor);
  }
};

// A round doubles a stretch at most. Called after every seven, this keeps fourth powers within the range.
template <class R>
SHOAL_INLINE void limit_stretches(const auto& t, const Mask<R>& active) {
  constexpr Number<R> kMost = 256;
  R most = 0;
  SHOAL_UNROLL
  for (int j = 0; j < t.n; ++j) most = larger(most, t.s[j]);
  if (!any(most > R(kMost))) return;
  SHOAL_UNROLL
  for (int j = 0; j < t.n; ++j) {
    const Mask<R> over = active & (t.s[j] > R(kMost));
    if (kLanes<R> > 1 && !any(over)) continue;
    const R factor = select(over, R(0x1p-4), R(1));
    t.s[j] = t.s[j] * (factor * factor);
    SHOAL_UNROLL
    for (int i = 0; i < t.m; ++i) t.u[j][i] = t.u[j][i] * factor;
    SHOAL_UNROLL
    for (int i = 0; i < t.v_rows && t.has_v; ++i) t.v[j][i] = t.v[j][i] * factor;
  }
}

// Calls turn(p, q) for every pair of columns, in rounds of disjoint pairs, whose square roots overlap.
// After each, go_on(rounds in a sweep) says whether the rest is wanted.
template <class Split>
SHOAL_INLINE void for_column_pairs(const auto& t, auto turn, auto go_on) {
  if constexpr (Split::kMovesColumns) {
    // A round-robin tournament: the seats stay and the players move, so that the code is that of one round.
    const auto move_on = [&](auto entry) __attribute__((always_inline)) {
      const auto second = entry(1);
      SHOAL_UNROLL
      for (int j = 1; j < t.n; ++j) entry(j) = j + 1 < t.n ? entry(j + 1) : second;
    };
    SHOAL_UNROLL_BY(1)
    for (int round = 1; round < t.n; ++round) {
      SHOAL_UNROLL
      for (int p = 0; p < t.n / 2; ++p) turn(p, t.n - 1 - p);
      SHOAL_UNROLL
      for (int i = 0; i < t.m; ++i) {
        move_on([&](int j) -> auto& { return t.u[j][i]; });
        if (t.has_v) move_on([&](int j) -> auto& { return t.v[j][i]; });
      }
      move_on([&](int j) -> auto& { return t.s[j]; });
      go_on(t.n - 1);  // the players must get back to their seats
    }
  } else {
    int rounds = 2;
    while (rounds < t.n) rounds *= 2;
    SHOAL_UNROLL
    for (int round = rounds - 1; round > 0; --round) {
      checkpoint(Index{t.m} * t.n);
      SHOAL_UNROLL
      for (int p = 0; p < t.n; ++p)
        if (const int q = p ^ round; p < q && q < t.n) turn(p, q);
      // With more exits, a GPU thread runs out of registers.
      if (!go_on(rounds - 1) && t.n <= 3) break;
    }
  }
}

// x^H x, y^H y and y^H x.
template <class E>
struct PairProducts {
  Real<E> xx, yy;
  E yx;
};

template <class Split, class E, class R = Real<E>>
SHOAL_INLINE PairProducts<E> pair_products(auto m, const E* x, const E* y) {
  if constexpr (std::is_integral_v<decltype(m)>) {
    // In one loop, the sums hide one another's latency.
    R xx = 0, yy = 0;
    E yx = R(0);
    for (int i = 0; i < m; ++i)
      xx = dot_add(x[i], x[i], xx), yy = dot_add(y[i], y[i], yy), yx = mul_add(conj(y[i]), x[i], yx);
    return {Split::sum(xx), Split::sum(yy), Split::sum(yx)};
  } else {
    return {squared_norm<Split>(m, x), squared_norm<Split>(m, y), inner_product<Split>(m, y, x)};
  }
}

// t.s holds the stretches. Returns where it converged. A lane that has is left as it is while the others go on.
template <class Split, class R>
SHOAL_INLINE Mask<R> orthogonalize_columns(const auto& t, const ColumnLimits<R>& limits) {
  // Rotations whose squared cosine and tangent are both below this leave only errors of second order.
  const R slight = kEps<R> / Number<R>(int{t.n});
  Mask<R> active = !Mask<R>{};
  R quiet = 0;  // the rounds since one that mattered; a sweep's worth, wherever it starts, is the end
  SHOAL_UNROLL_BY(1)
  for (int sweep = 0; Split::anywhere(active); ++sweep) {
    const Mask<R> only_look = sweep == limits.sweeps ? active : Mask<R>{};
    Mask<R> again{};
    limit_stretches<R>(t, active);
    const auto turn = [&](int p, int q) __attribute__((always_inline)) {
      const auto [xx, yy, yx] = pair_products<Split>(t.m, &t.u[p][0], &t.u[q][0]);
      const Mask<R> oblique = active & limits.oblique(xx, yy, abs_squared(yx));
      const FastRotation rotation(xx, yy, yx, t.s[p], t.s[q], oblique & !only_look);
      const Mask<R> matters = (abs_squared(yx) > slight * (xx * yy)) | (rotation.tangent_squared > slight);
      again = again | (oblique & (matters | only_look));
      SHOAL_UNROLL
      for (int i = 0; i < t.m; ++i) rotation.apply(t.u[p][i], t.u[q][i]);
      SHOAL_UNROLL
      for (int i = 0; i < t.v_rows && t.has_v; ++i) rotation.apply(t.v[p][i], t.v[q][i]);
    };
    for_column_pairs<Split>(t, turn, [&](int rounds) __attribute__((always_inline)) {
      quiet = select(again, R(0), quiet + R(1)), again = Mask<R>{};
      active = active & (quiet < R(Number<R>(rounds)));
      if constexpr (std::is_integral_v<decltype(t.n)>) limit_stretches<R>(t, active);
      return Split::anywhere(active);
    });
    if (sweep == limits.sweeps) break;
  }
  return !active;
}

// Fills the first `missing` zero columns of U, one at a time. Each starts as the unit vector of the emptiest of the
// `rows` rows, at least 1 / rows of which lies outside the other columns, and is orthogonalized twice in x.
template <class Split, class E, class R = Real<E>>
SHOAL_INLINE void complete_basis(const auto& t, int rows, R missing, E* x) {
  SHOAL_UNROLL_BY(1)
  while (Split::anywhere(missing > R(0))) {
    checkpoint(Index{t.m} * t.u_cols);
    R most = -kInfinity<R>, best = 0;
    SHOAL_UNROLL
    for (int i = 0; i < t.m; ++i) {
      R room = Split::row(i) < rows ? 1 : -kInfinity<R>;
      SHOAL_UNROLL
      for (int j = 0; j < t.u_cols; ++j) room -= abs_squared(t.u[j][i]);
      best = select(room > most, R(Number<R>(Split::row(i))), best), most = larger(most, room);
    }
    best = Split::largest(select(most == Split::largest(most), best, R(-1)));
    SHOAL_UNROLL
    for (int i = 0; i < t.m; ++i) x[i] = select(best == R(Number<R>(Split::row(i))), R(1), R(0));
    SHOAL_UNROLL_BY(1)
    for (int pass = 0; pass < 2; ++pass) {
      SHOAL_UNROLL
      for (int j = 0; j < t.u_cols; ++j) {
        const E along = -inner_product<Split>(t.m, &t.u[j][0], x);
        SHOAL_UNROLL
        for (int i = 0; i < t.m; ++i) x[i] = mul_add(along, t.u[j][i], x[i]);
      }
    }
    const R inverse = inverse_root(larger(squared_norm<Split>(t.m, x), R(kUnderflow<R>)));
    Mask<R> open = missing > R(0);
    missing -= R(1);
    SHOAL_UNROLL
    for (int j = 0; j < t.u_cols; ++j) {
      const Mask<R> here = open & (squared_norm<Split>(t.m, &t.u[j][0]) == R(0));
      open = open & !here;
      SHOAL_UNROLL
      for (int i = 0; i < t.m; ++i) t.u[j][i] = select(here, x[i] * inverse, t.u[j][i]);
    }
  }
}

// Turns the columns of A in t.u into the results. Rows and columns beyond p.a's must be zero, and no
// rotation touches them. x has room for a column.
template <class Split, class E, class R = Real<E>>
SHOAL_INLINE Outcome<R> svd_by_jacobi(const auto& t, const SvdProblem& p, E* x) {
  const Scaling<R> scaling = scale_columns<Split>(t.m, t.n, t.u, R(kHeadroom));
  R norm_squared = 0;
  SHOAL_UNROLL
  for (int j = 0; j < t.n; ++j) {
    norm_squared += squared_norm<Split>(t.m, &t.u[j][0]), t.s[j] = 1;
    SHOAL_UNROLL
    for (int i = 0; i < t.v_rows && t.has_v; ++i) t.v[j][i] = R(Split::row(i) == j ? 1 : 0);
  }
  const ColumnLimits<R> limits(p.iteration, p.a.rows, norm_squared);
  const Mask<R> converged = orthogonalize_columns<Split>(t, limits);

  R missing = Number<R>(larger(p.a.cols, p.u.cols));
  SHOAL_UNROLL
  for (int j = 0; j < t.n; ++j) {
    // |v|^2 is the stretch without its rounding errors.
    const R shrink = inverse_root(t.has_v ? squared_norm<Split>(t.v_rows, &t.v[j][0]) : t.s[j]);
    const R squares = Split::sum(add_squares<E>(0, 0, t.m, &t.u[j][0]));
    const R inverse = select(squares > limits.floor, inverse_root(squares), R(0));
    t.s[j] = sqrt(squares) * shrink * R(Number<R>(1) / kHeadroom);
    missing -= select(squares > limits.floor, R(1), R(0));
    SHOAL_UNROLL
    for (int i = 0; i < t.m && t.has_u; ++i) t.u[j][i] = t.u[j][i] * inverse;
    SHOAL_UNROLL
    for (int i = 0; i < t.v_rows && t.has_v; ++i) t.v[j][i] = t.v[j][i] * shrink;
  }
  // Nothing is less than the padding, so it stays last.
  if (p.sort) t.sort_descending();
  if (t.has_u && p.u) complete_basis<Split>(t, p.a.rows, missing, x);
  return t.finish(scaling, converged, p);
}

}  // namespace shoal::impl
