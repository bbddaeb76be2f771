// Gaussian elimination and substitution with a matrix in each lane. Sizes are int on the CPU, and Fixed where the
// matrix lies in a GPU thread's registers.
#pragma once

#include "core/checkpoint.hpp"
#include "ops/lu/methods.hpp"
#include "ops/lu/pivot.hpp"

namespace shoal::impl {

// A row number or an info for each lane.
template <class E>
using LaneIndex = std::conditional_t<kLanes<E> == 1, std::int32_t, Real<E>>;

// Exchanges row k of each lane with its row `other`, which is at least `first`.
template <class E>
SHOAL_INLINE void exchange_rows(auto& a, auto rows, auto cols, int k, const LaneIndex<E>& other, int first) {
  // Blending visits every candidate row; going lane by lane visits as many rows as there are lanes.
  if (!std::is_integral_v<decltype(rows)> || rows - first < kLanes<E>) {
    SHOAL_UNROLL
    for (int j = 0; j < cols; ++j) {
      E displaced = a[k][j], incoming = displaced;
      LaneIndex<E> row = LaneIndex<E>(first);
      SHOAL_UNROLL
      for (int i = first; i < rows; ++i, row += LaneIndex<E>(1)) {
        incoming = select(other == row, a[i][j], incoming);
        a[i][j] = select(other == row, displaced, a[i][j]);
      }
      a[k][j] = incoming;
    }
    return;
  }
  const Index length = Index{cols} * Index{sizeof(E) / sizeof(Number<E>)};
  for (int lane = 0; lane < kLanes<E>; ++lane) {
    const auto i = static_cast<int>(reinterpret_cast<const Number<LaneIndex<E>>*>(&other)[lane]);
    auto *x = reinterpret_cast<Number<E>*>(a[k]) + lane, *y = reinterpret_cast<Number<E>*>(a[i]) + lane;
    for (Index j = 0; j < length; j += kLanes<E>) {
      const Number<E> old = x[j];
      x[j] = y[j], y[j] = old;
    }
  }
}

// Taking this many rows at once saves the CPU three of four loads and stores of the row that they update.
inline constexpr int kEliminationDepth = 4;

// x[j] -= sum of factors[p] * a[p][j] over first <= p < last, for begin <= j < end.
template <class E>
SHOAL_INLINE void subtract_rows(E* x, const E* factors, const auto& a, int first, int last, int begin, int end) {
  const int rest = last - (last - first) % kEliminationDepth;
  SHOAL_UNROLL
  for (int p = first; p < rest; p += kEliminationDepth) {
    const E f0 = -factors[p], f1 = -factors[p + 1], f2 = -factors[p + 2], f3 = -factors[p + 3];
    SHOAL_UNROLL
    for (int j = begin; j < end; ++j)
      x[j] = mul_add(f3, a[p + 3][j], mul_add(f2, a[p + 2][j], mul_add(f1, a[p + 1][j], mul_add(f0, a[p][j], x[j]))));
  }
  SHOAL_UNROLL
  for (int p = rest; p < last; ++p) {
    const E f = -factors[p];
    SHOAL_UNROLL
    for (int j = begin; j < end; ++j) x[j] = mul_add(f, a[p][j], x[j]);
  }
}

// The first of rows k, k + 1, ... whose entry in column k is the largest.
template <class E>
SHOAL_INLINE LaneIndex<E> find_pivot(const auto& a, auto rows, int k) {
  LaneIndex<E> best = LaneIndex<E>(k);
  Real<E> largest = pivot_size(a[k][k]);
  SHOAL_UNROLL
  for (int i = k + 1; i < rows; ++i) {
    const Real<E> size = pivot_size(a[i][k]);
    const Mask<E> better = size > largest;
    best = select(better, LaneIndex<E>(i), best), largest = select(better, size, largest);
  }
  return best;
}

// Overwrites `a` with L and U, a panel of kEliminationDepth columns at a time. Pivots count from 0.
template <class E>
SHOAL_INLINE void eliminate(auto& a, auto rows, auto cols, LaneIndex<E>* pivots, bool pivoting) {
  const int steps = smaller<int>(rows, cols);
  SHOAL_UNROLL
  for (int first = 0; first < steps; first += kEliminationDepth) {
    checkpoint(Index{rows} * cols);
    const int last = smaller(first + kEliminationDepth, steps);
    SHOAL_UNROLL
    for (int k = first; k < last; ++k) {
      pivots[k] = pivoting ? find_pivot<E>(a, rows, k) : LaneIndex<E>(k);
      exchange_rows<E>(a, rows, cols, k, pivots[k], k + 1);
      const PivotDivisor<E> divide(a[k][k]);
      SHOAL_UNROLL
      for (int i = k + 1; i < rows; ++i) {
        const E factor = a[i][k] = divide(a[i][k]);
        SHOAL_UNROLL
        for (int j = k + 1; j < last; ++j) a[i][j] = mul_add(-factor, a[k][j], a[i][j]);
      }
    }
    if (last == cols) break;
    SHOAL_UNROLL
    for (int i = first + 1; i < rows; ++i) subtract_rows<E>(a[i], a[i], a, first, smaller(i, last), last, cols);
  }
}

// X = U^-1 L^-1 P^T X, or P L^-T U^-T X if `a` holds the factors transposed.
template <class E>
SHOAL_INLINE void substitute(const auto& a, auto n, const LaneIndex<E>* pivots, auto& x, auto cols, bool transposed) {
  const auto divide_row = [&](int i) __attribute__((always_inline)) {
    const PivotDivisor<E> divide(a[i][i]);
    SHOAL_UNROLL
    for (int j = 0; j < cols; ++j) x[i][j] = divide(x[i][j]);
  };
  if (!transposed) {
    SHOAL_UNROLL
    for (int k = 0; k < n; ++k) exchange_rows<E>(x, n, cols, k, pivots[k], 0);
  }
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    checkpoint(Index{n} * cols);
    subtract_rows<E>(x[i], a[i], x, 0, i, 0, cols);
    if (transposed) divide_row(i);
  }
  SHOAL_UNROLL
  for (int i = n - 1; i >= 0; --i) {
    checkpoint(Index{n} * cols);
    subtract_rows<E>(x[i], a[i], x, i + 1, n, 0, cols);
    if (!transposed) divide_row(i);
  }
  if (transposed) {
    SHOAL_UNROLL
    for (int k = n - 1; k >= 0; --k) exchange_rows<E>(x, n, cols, k, pivots[k], 0);
  }
}

template <class E>
SHOAL_INLINE Mask<E> entries_are_below(const auto& a, auto rows, auto cols, Number<E> limit) {
  Mask<E> below = is_finite(Real<E>(0));
  SHOAL_UNROLL
  for (int i = 0; i < rows; ++i) {
    SHOAL_UNROLL
    for (int j = 0; j < cols; ++j) below = below & is_below(a[i][j], limit);
  }
  return below;
}

template <class E>
struct EntryRange {
  Mask<E> finite, huge;

  SHOAL_INLINE EntryRange(const auto& a, auto rows, auto cols)
      : finite(entries_are_below<E>(a, rows, cols, kHuge<E>)), huge(!finite) {
    if (any(huge)) finite = entries_are_below<E>(a, rows, cols, kInfinity<E>);
  }
};

template <class E>
SHOAL_INLINE void scale_where(const Mask<E>& mask, auto& a, auto rows, auto cols, Number<E> by) {
  if (!any(mask)) return;
  const Real<E> factor = select(mask, Real<E>(by), Real<E>(1));
  SHOAL_UNROLL
  for (int i = 0; i < rows; ++i) {
    SHOAL_UNROLL
    for (int j = 0; j < cols; ++j) a[i][j] = a[i][j] * factor;
  }
}

// substitute() for factors of a matrix that may have been `shrunk`, and right-hand sides that may be `huge`.
template <class E>
SHOAL_INLINE void substitute_in_range(const auto& a, auto n, const LaneIndex<E>* pivots, auto& x, auto cols,
                                      bool transposed, const Mask<E>& shrunk, const Mask<E>& huge) {
  scale_where<E>(shrunk | huge, x, n, cols, kShrink<E>);
  substitute<E>(a, n, pivots, x, cols, transposed);
  scale_where<E>(huge & !shrunk, x, n, cols, 1 / kShrink<E>);
}

// The info of factors that came from `finite` input.
template <class E>
SHOAL_INLINE LaneIndex<E> elimination_info(const auto& a, auto steps, const Mask<E>& finite) {
  LaneIndex<E> info = 0;
  SHOAL_UNROLL
  for (int k = steps - 1; k >= 0; --k) info = select(largest_part(a[k][k]) == Real<E>(0), LaneIndex<E>(k + 1), info);
  return select(finite, info, LaneIndex<E>(SHOAL_INFO_NOT_FINITE));
}

template <class E>
SHOAL_INLINE void spoil_where(const Mask<E>& failed, auto& a, auto rows, auto cols) {
  if (!any(failed)) return;
  SHOAL_UNROLL
  for (int i = 0; i < rows; ++i) {
    SHOAL_UNROLL
    for (int j = 0; j < cols; ++j) a[i][j] = select(failed, filled<E>(Real<E>(kNaN<E>)), a[i][j]);
  }
}

// Turns the factors and pivots into what the caller receives.
template <class E>
SHOAL_INLINE void finish_factors(auto& a, auto rows, auto cols, LaneIndex<E>* pivots, const Mask<E>& failed) {
  spoil_where<E>(failed, a, rows, cols);
  SHOAL_UNROLL
  for (int k = 0; k < smaller<int>(rows, cols); ++k)
    pivots[k] = select(failed, LaneIndex<E>(k), pivots[k]) + LaneIndex<E>(1);
}

}  // namespace shoal::impl
