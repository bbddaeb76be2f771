// Francis's implicit double-shift QR iteration (Comput. J. 4, 1962), for real and for complex matrices. Matrices that
// keep in step have each their own active block, and apply the identity outside it.
#pragma once

#include "ops/eig/hessenberg.hpp"
#include "ops/eig/shifts.hpp"

namespace shoal::impl::eig {

// Sweeps on a block that has not split: before a subdiagonal entry is judged against the whole matrix instead of its
// neighbours, and before the matrix fails.
inline constexpr int kPatience = 50, kMostSweeps = 1000;

// The test of Ahues and Tisseur (LAPACK Working Note 122), which keeps the small eigenvalues of graded matrices.
template <class E, class R = Real<E>>
SHOAL_INLINE Mask<E> is_negligible(const Rows<E> h, int k, const R& floor) {
  const E a = h[k - 1][k - 1], d = h[k][k];
  const R below = largest_part(h[k][k - 1]), above = largest_part(h[k - 1][k]), eps = kEps<R> / 2;
  const R ulp = eps * largest_part(d), gap = larger(largest_part(a - d), ulp);
  return (below <= floor) | ((below <= mul_add(eps, largest_part(a), ulp)) & (below * above <= ulp * gap));
}

// The rows from `first` to `last` of each matrix, and bounds for those of all that keep in step.
template <class E>
struct Active {
  Place<E> first, last;
  Mask<E> going;
  int begin, end;
};

// Finds the lowest block of three or more rows that has no zero on its subdiagonal.
template <class E>
SHOAL_INLINE void find_block(const auto& crew, const Rows<E> h, Active<E>& active) {
  Place<E> first = place<E>(0), last = place<E>(0);
  crew.for_each(2, active.end,
                [&](int k) { last = select(is_zero(h[k][k - 1]) | is_zero(h[k - 1][k - 2]), last, place<E>(k)); });
  last = crew.largest(last);
  crew.for_each(1, active.end - 2,
                [&](int k) { first = select(is_zero(h[k][k - 1]) & (place<E>(k) < last), place<E>(k), first); });
  active.going = active.going & (last > place<E>(0));
  active.first = crew.largest(first), active.last = larger(last, place<E>(2));
}

// At the first row of the active block if `inward` is 1, and at its last if -1.
template <class E>
SHOAL_INLINE Corner<E> corner(const Rows<E> h, const Active<E>& active, int inward) {
  // A matrix that has finished gets ones, since a GPU is slow to divide by zero or take its root.
  const E one = Real<E>(1);
  Corner<E> c = {one, one, one, one, one};
  const Place<E> at = inward > 0 ? active.first : active.last;
  for_places<E>(at, active.going, active.begin, active.end - 1, [&](int k, const Mask<E>& here) {
    const int top = smaller(k, k + inward);
    set_where(here, c.outer, h[k][k]), set_where(here, c.inner, h[k + inward][k + inward]);
    set_where(here, c.above, h[top][top + 1]), set_where(here, c.below, h[top + 1][top]);
    set_where(here, c.next, h[top + inward + 1][top + inward]);
  });
  return c;
}

// The reflector with v = (1, second, third). Most are close to diag(-1, 1, 1), and its first column is held entry by
// entry so that those add next to no rounding error.
template <class E>
struct ShortMirror {
  using R = Real<E>;
  E second, third;
  R corner;
  E below, lowest;

  SHOAL_INLINE static ShortMirror of(const E& second, const E& third, const Mask<E>& reflect) {
    const R squares = dot_add(second, second, abs_squared(third)), tau = mirror_tau(squares + R(1), reflect);
    return {second, third, select(reflect, mul_add(tau, squares, R(-1)), R(1)), second * -tau, third * -tau};
  }
  SHOAL_INLINE ShortMirror conjugate() const { return {conj(second), conj(third), corner, conj(below), conj(lowest)}; }

  // Multiplies the row of kLength entries, `step` apart, from the right.
  template <int kLength>
  SHOAL_INLINE void apply(E* row, Index step) const {
    const E x = row[0], y = row[step], z = kLength == 3 ? row[2 * step] : y;
    E first = below * y;
    if constexpr (kLength == 3) first = mul_add(lowest, z, first);
    row[0] = first = mul_add(corner, x, first);
    const E change = first - x;
    row[step] = mul_add(conj(second), change, y);
    if constexpr (kLength == 3) row[2 * step] = mul_add(conj(third), change, z);
  }
};

// Moves the bulge from column k - 1 to column k.
template <int kLength, class E, class R = Real<E>>
SHOAL_INLINE void chase(const auto& crew, const Work<E> w, const Active<E>& active, int k, const Bulge<E>& start) {
  const Rows<E> h = w.h;
  const Mask<E> starts = active.first == place<E>(k);
  Bulge<E> b = start;
  if (k > 0) {
    b.x = select(starts, b.x, h[k][k - 1]), b.y = select(starts, b.y, h[k + 1][k - 1]);
    b.z = kLength == 3 ? select(starts, b.z, h[k + 2][k - 1]) : zero<E>();
  }
  // Below the active block there is no bulge.
  const R tail = larger(largest_part(b.y), largest_part(b.z));
  const Mask<E> reflect = active.going & (active.first <= place<E>(k)) & (tail > R(0));
  R unboost = 1;
  if (const Mask<E> faint = reflect & (larger(tail, largest_part(b.x)) < R(kFaint<E>)); any(faint)) {
    const R boost = select(faint, R(kBoost<E>), R(1));
    b = {b.x * boost, b.y * boost, b.z * boost}, unboost = select(faint, R(1 / kBoost<E>), R(1));
  }
  const Mirror<E> mirror = make_mirror(b.x, dot_add(b.y, b.y, abs_squared(b.z)), reflect);
  const auto right = ShortMirror<E>::of(b.y * mirror.factor, b.z * mirror.factor, reflect), left = right.conjugate();

  const bool whole = w.goal != Goal::values;
  crew.for_each(k, whole ? w.n : active.end, [&](int j) { left.template apply<kLength>(h[k] + j, h.stride); });
  if (k > 0 && crew.rank() == 0) {
    set_where(reflect & !starts, h[k][k - 1], mirror.beta * unboost);
    h[k + 1][k - 1] = zero<E>();
    if constexpr (kLength == 3) h[k + 2][k - 1] = zero<E>();
  }
  crew.for_each(whole ? w.first_row : active.begin, smaller(k + 4, active.end),
                [&](int i) { right.template apply<kLength>(h[i] + k, 1); });
}

// Iterates until H has only blocks of one or two rows on its diagonal, and returns where it got there. For eigenvalues
// alone, the entries outside those blocks end as garbage.
template <class E, class R = Real<E>>
SHOAL_INLINE Mask<E> iterate(const auto& crew, const Work<E> w) {
  const int n = w.n;
  Active<E> active = {place<E>(0), place<E>(n - 1), everywhere<E>(), 0, n};
  Place<E> sweeps = place<E>(0);
  Shifts<E> shifts;
  Mask<E> converged = everywhere<E>();
  for (;;) {
    const R floor = select(sweeps < place<E>(kPatience), R(kUnderflow<R>), R(kEps<R> * kLevel<R>));
    crew.for_each(active.begin + 1, active.end, [&](int k) {
      const Mask<E> swept = active.going & (active.first < place<E>(k)) & (place<E>(k) <= active.last);
      set_where(swept & is_negligible(w.h, k, floor), w.h[k][k - 1], zero<E>());
    });
    const Place<E> first = active.first, last = active.last;
    find_block(crew, w.h, active);
    const Mask<E> same = (active.first == first) & (active.last == last);
    sweeps = select(same, sweeps + place<E>(1), place<E>(1));
    const Mask<E> stuck = active.going & (sweeps > place<E>(kMostSweeps));
    converged = converged & !stuck, active.going = active.going & !stuck;
    if (!crew.in_step(active.going)) return converged;

    while (!crew.in_step(active.going & (active.last == place<E>(active.end - 1)))) --active.end;
    for (active.begin = 0; !crew.in_step(active.going & (active.first == place<E>(active.begin)));) ++active.begin;
    checkpoint(Index{n} * (active.end - active.begin));
    const Corner<E> top = corner(w.h, active, 1);
    shifts.choose(top, corner(w.h, active, -1), select(active.going, sweeps, place<E>(0)));
    const Bulge<E> start = shifts.start_bulge(top);

    crew.sync();
    for (int k = active.begin; k < smaller(active.end - 1, n - 2); ++k) chase<3>(crew, w, active, k, start);
    if (active.end == n) chase<2>(crew, w, active, n - 2, start);
  }
}

}  // namespace shoal::impl::eig
