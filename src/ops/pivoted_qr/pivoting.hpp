// Pivoted QR for a number, a SIMD pack or a GPU thread's registers, on the scaled columns of math/householder.hpp.
#pragma once

#include "math/householder.hpp"
#include "math/sort.hpp"

namespace shoal::impl {

// What goes along with each column. `squares` is that of its remainder, and the lanes hold `origin` as a real number.
template <class R>
struct ColumnLists {
  R *powers, *squares, *origins;
};

// Brings the first of the longest remainders to column k.
template <class E, class R = Real<E>>
SHOAL_INLINE void bring_pivot(auto m, auto n, int k, auto&& a, const ColumnLists<R>& lists) {
  R longest = -1, pivot = Number<R>(k);
  SHOAL_UNROLL
  for (int j = k; j < n; ++j) {
    R length = sqrt(lists.squares[j]) * lists.powers[j];
    const Mask<R> longer = length > longest;
    longest = select(longer, length, longest), pivot = select(longer, R(Number<R>(j)), pivot);
  }
  SHOAL_UNROLL
  for (int j = k + 1; j < n; ++j) {
    const Mask<R> chosen = pivot == R(Number<R>(j));
    if (std::is_integral_v<decltype(m)> && !any(chosen)) continue;
    swap_where(chosen, lists.powers[k], lists.powers[j]), swap_where(chosen, lists.origins[k], lists.origins[j]);
    SHOAL_UNROLL
    for (int i = 0; i < m; ++i) swap_where(chosen, a[k][i], a[j][i]);
  }
}

// reflect_columns, which also sums the squares of what is left below row k.
template <int kCount, class E, class Length, class Columns, class R = Real<E>>
SHOAL_INLINE void reflect_and_measure(Length m, int k, const E* v, const E& tau, Columns&& c, int first, R* squares) {
  E dots[kCount];
  R sums[kCount];
  const auto for_columns = [&]<int... kColumn>(std::integer_sequence<int, kColumn...>) __attribute__((always_inline)) {
    ((dots[kColumn] = c[first + kColumn][k], sums[kColumn] = 0), ...);
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      E x = conj(v[i]);
      ((dots[kColumn] = mul_add(x, c[first + kColumn][i], dots[kColumn])), ...);
    };
    sum_in_blocks(k + 1, m, add_row, dots[kColumn]...);
    ((dots[kColumn] = -tau * dots[kColumn], c[first + kColumn][k] += dots[kColumn]), ...);
    const auto update_row = [&](int i) __attribute__((always_inline)) {
      E x = v[i], updated[] = {mul_add(x, dots[kColumn], c[first + kColumn][i])...};
      ((c[first + kColumn][i] = updated[kColumn],
        sums[kColumn] = dot_add(updated[kColumn], updated[kColumn], sums[kColumn])),
       ...);
    };
    sum_in_blocks(k + 1, m, update_row, sums[kColumn]...);
    ((squares[first + kColumn] = sums[kColumn]), ...);
  };
  for_columns(std::make_integer_sequence<int, kCount>{});
}

// From A to LAPACK's format, or NaN. Returns info.
template <class E, class R = Real<E>>
SHOAL_INLINE R factor_with_pivots(auto m, auto n, auto steps, auto&& a, E* tau, const ColumnLists<R>& lists) {
  const Mask<R> finite = scale_columns(m, n, a, lists.powers);
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) lists.squares[j] = add_squares<E>(0, 0, m, a[j]), lists.origins[j] = Number<R>(j);
  SHOAL_UNROLL
  for (int k = 0; k < steps; ++k) {
    checkpoint(Index{m} * n);
    bring_pivot<E>(m, n, k, a, lists);
    tau[k] = annihilate<E>(m, k, a[k]);
    int j = k + 1;
    if constexpr (std::is_integral_v<decltype(m)>) {
      for (; j + kColumnGroup <= n; j += kColumnGroup)
        reflect_and_measure<kColumnGroup, E>(m, k, a[k], conj(tau[k]), a, j, lists.squares);
    }
    SHOAL_UNROLL
    for (; j < n; ++j) reflect_and_measure<1, E>(m, k, a[k], conj(tau[k]), a, j, lists.squares);
  }
  R info = qr_info<R>(finite, unscale_columns(m, n, a, lists.powers, true));
  spoil(steps, tau, info);
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j)
    spoil(m, a[j], info), lists.origins[j] = select(info == R(0), lists.origins[j], R(Number<R>(j)));
  return info;
}

}  // namespace shoal::impl
