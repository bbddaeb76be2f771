// Similarities that round nothing: a permutation that isolates eigenvalues, and a diagonal one that evens out the norms
// of rows and columns (Parlett and Reinsch, Numer. Math. 13, 1969).
#pragma once

#include "ops/eig/work.hpp"

namespace shoal::impl::eig {

// H is upper triangular outside these rows and columns.
template <class E>
struct Window {
  Place<E> first, last;

  SHOAL_INLINE Mask<E> holds(int k) const { return (first <= place<E>(k)) & (place<E>(k) <= last); }
};

template <class E>
SHOAL_INLINE void exchange(const auto& crew, const Work<E> w, const Place<E>& from, int to, const Mask<E>& wanted) {
  for_places<E>(from, wanted & (from != place<E>(to)), 0, w.n - 1, [&](int k, const Mask<E>& here) {
    const auto swap = [&](E& x, E& y) {
      const E old = x;
      set_where(here, x, y), set_where(here, y, old);
    };
    crew.for_each(0, w.n, [&](int j) { swap(w.h[k][j], w.h[to][j]); });
    crew.for_each(w.first_row, w.n, [&](int i) { swap(w.h[i][k], w.h[i][to]); });
  });
}

// Moves rows without an entry off the diagonal to the bottom, and then such columns to the left. A triangular matrix
// leaves an empty window.
template <class E>
SHOAL_INLINE Window<E> isolate(const auto& crew, const Work<E> w) {
  const int n = w.n;
  Window<E> window = {place<E>(0), place<E>(n - 1)};
  SHOAL_UNROLL_BY(1)
  for (int side = 0; side < 2; ++side) {
    // The columns are the rows of the matrix reflected in its antidiagonal.
    const bool rows = side == 0;
    const Matrix<E> m = rows ? Matrix<E>{w.h.data, w.h.stride, 1} : Matrix<E>{&w.h[n - 1][n - 1], -1, -w.h.stride};
    const Place<E> taken = place<E>(n - 1) - window.last;
    Mask<E> going = everywhere<E>();
    for (int end = n - 1; end >= 0; --end) {
      checkpoint(Index{end} * end);
      Place<E> found = place<E>(-1);
      crew.for_each(0, end + 1, [&](int i) {
        Mask<E> empty = going & (taken <= place<E>(i));
        for (int j = 0; j <= end && any(empty); ++j)
          if (j != i) empty = empty & is_zero(m(i, j));
        found = select(empty, place<E>(i), found);
      });
      found = crew.largest(found);
      going = found >= place<E>(0);
      if (!crew.in_step(going)) break;
      found = larger(found, place<E>(0));
      exchange(crew, w, rows ? found : place<E>(n - 1) - found, rows ? end : n - 1 - end, going);
      if (rows) {
        window.last = select(going, place<E>(end - 1), window.last);
      } else {
        window.first = select(going, place<E>(n - end), window.first);
      }
    }
  }
  return window;
}

// Whether some row and its column differ enough for balancing to gain a digit.
template <class E, class R = Real<E>>
SHOAL_INLINE Mask<E> is_lopsided(const auto& crew, const Work<E> w, const Window<E>& window) {
  Mask<E> lopsided = everywhere<E>(false);
  crew.for_each(0, w.n, [&](int i) {
    R row = 0, column = 0;
    for (int j = 0; j < w.n; ++j) {
      const Mask<E> inside = window.holds(j);
      set_where(inside, row, larger(row, largest_part(w.h[i][j])));
      set_where(inside, column, larger(column, largest_part(w.h[j][i])));
    }
    lopsided = lopsided | (window.holds(i) & (larger(row, column) > smaller(row, column) * R(8)));
  });
  return crew.in_crew(lopsided);
}

template <class R>
struct LineSize {
  R norm;     // within the window
  R largest;  // of the whole row or column
};

template <class E, class R = Real<E>>
SHOAL_INLINE LineSize<R> measure_line(const auto& crew, int n, const E* line, Index step, const Window<E>& window) {
  const auto inside = [&](int j) { return select(window.holds(j), line[j * step], zero<E>()); };
  R largest = 0, largest_inside = 0, squares = 0;
  crew.for_each(0, n, [&](int j) {
    largest = larger(largest, largest_part(line[j * step]));
    largest_inside = larger(largest_inside, largest_part(inside(j)));
  });
  const R power = magnitude(crew.largest(largest_inside)), inverse = reciprocal(power);
  crew.for_each(0, n, [&](int j) { squares += abs_squared(inside(j) * inverse); });
  return {sqrt(crew.total(squares)) * power, crew.largest(largest)};
}

// The size of H's largest entry while it is balanced, which leaves the entries outside the window room to grow.
template <class E>
inline constexpr Number<E> kBalancingLevel = kPower<E, 50>;

// H <- D^-1 H D and Z <- Z D where `wanted`, with powers of two in D. The norms are Euclidean and include the diagonal,
// which stops it early on nearly triangular matrices (James, Langou and Lowery, arXiv:1401.5766).
template <class E, class R = Real<E>>
SHOAL_INLINE void balance(const auto& crew, const Work<E> w, const Window<E>& window, Mask<E> wanted) {
  const Index most_sweeps = 64 + 4 * Index{w.n} * w.n;  // along a chain, sizes even out by diffusion
  const R most = 1 / kUnderflow<E>, least = kUnderflow<E>, ceiling = kPower<E, 94>;
  R* factors = reinterpret_cast<R*>(w.list);
  crew.for_each(0, w.n, [&](int i) { factors[i] = R(1); });
  for (Index sweep = 0; sweep < most_sweeps && crew.in_step(wanted); ++sweep) {
    checkpoint(Index{w.n} * w.n);
    Mask<E> changed = everywhere<E>(false);
    for (int i = 0; i < w.n; ++i) {
      const R so_far = factors[i];
      const auto row = measure_line(crew, w.n, w.h[i], 1, window);
      const auto column = measure_line(crew, w.n, w.h[0] + i, w.h.stride, window);
      R f = sqrt(row.norm * R(2)) / sqrt(column.norm);
      f = smaller(f, smaller(most / larger(so_far, R(1)), ceiling / column.largest));
      f = power_of_two_below(larger(f, larger(least / smaller(so_far, R(1)), row.largest / ceiling)));
      const Mask<E> gains = wanted & window.holds(i) & (smaller(row.norm, column.norm) > R(0)) &
                            (column.norm * f + row.norm / f < (column.norm + row.norm) * R(0.95));
      if (!crew.in_step(gains)) continue;
      changed = changed | gains;
      f = select(gains, f, R(1));
      const R inverse = reciprocal(f);
      crew.sync();
      crew.for_each(w.first_row, w.n, [&](int j) {
        if (j == i) return void(factors[i] = so_far * f);
        w.h[j][i] = w.h[j][i] * f;
        if (j >= 0) w.h[i][j] = w.h[i][j] * inverse;
      });
    }
    wanted = changed;
  }
}

}  // namespace shoal::impl::eig
