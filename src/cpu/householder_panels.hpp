// Householder QR of long columns in SIMD lanes, with the results of math/householder.hpp. That applies one reflector at
// a time, and waits for each sum and each store. Here a panel of reflectors takes one pass for its sums and one for its
// update. (Joffrain, Low, Quintana-Orti, van de Geijn and Van Zee, "Accumulating Householder transformations,
// revisited", 2006.)
#pragma once

#include "cpu/pack.hpp"
#include "cpu/unrolled.hpp"
#include "math/householder.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// Complex elements have enough independent sums as they are, and the scalar build vectorizes along a column.
template <class E>
inline constexpr bool kHasPanels = !kIsComplex<E> && kLanes<E> > 1;
inline constexpr int kLeastPanelRows = 32;

// The reflectors of columns [first, first + kWidth) of v.
template <class E>
class Panel {
 public:
  static constexpr int kWidth = 4;

  Panel(int m, int first, Rows<E> v, const E* tau) : m_(m), first_(first), v_{v[first], v.stride}, tau_(tau + first) {}

  // Factors the first `steps` columns and reflects the others. `tau` is the constructor's.
  void factor(int steps, E* tau) {
    unrolled<kWidth>([&](auto k) __attribute__((always_inline)) {
      if (k < steps) tau[first_ + k] = this->annihilate(k);
    });
  }

  // What factor() finds on its way.
  void find_overlaps() {
    E sums[kWidth * (kWidth - 1) / 2];
    const auto for_pairs = [&](auto f) __attribute__((always_inline)) {
      f(1, 0, sums[0]), f(2, 0, sums[1]), f(2, 1, sums[2]), f(3, 0, sums[3]), f(3, 1, sums[4]), f(3, 2, sums[5]);
    };
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      for_pairs([&](int k, int j, E& sum) __attribute__((always_inline)) { sum += v_[k][i] * v_[j][i]; });
    };
    sum_all_in_blocks(first_ + kWidth, m_, add_row, sums);
    for_pairs([&](int k, int j, const E& sum) __attribute__((always_inline)) { overlaps_[k][j] = sum; });
    for (int k = 1; k < kWidth; ++k)
      for (int j = 0; j < k; ++j) overlaps_[k][j] += top_product(k, v_[j]);
  }

  // Multiplies columns [begin, end) by the product of the reflectors, or by its transpose. Their rows from `filled` on
  // are zero.
  void reflect(Rows<E> c, int begin, int end, bool adjoint, int filled) const {
    for (int j = begin; j < end;) {
      const int left = end - j, count = left == 4 ? 2 : smaller(left, 3);
      const Rows<E> tile = {c[j], c.stride};
      if (count == 3) reflect_tile<3>(tile, adjoint, filled);
      if (count == 2) reflect_tile<2>(tile, adjoint, filled);
      if (count == 1) reflect_tile<1>(tile, adjoint, filled);
      j += count;
    }
  }

 private:
  // The part of v_k . x that lies in the panel's triangle.
  SHOAL_INLINE E top_product(int k, const E* x) const {
    E sum = x[first_ + k];
    for (int i = first_ + k + 1; i < first_ + kWidth; ++i) sum += v_[k][i] * x[i];
    return sum;
  }

  // One pass gives the column's norm, and its products with the reflectors before it and the columns after it.
  SHOAL_INLINE E annihilate(auto k) {
    const int row = first_ + k, m = m_;
    const Rows<E> v = v_;
    E sums[kWidth];
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      unrolled<kWidth>([&](auto j) __attribute__((always_inline)) { sums[j] += v[k][i] * v[j][i]; });
    };
    sum_all_in_blocks(row + 1, m, add_row, sums);
    const ColumnReflector<E> reflector(v[k][row], sums[k]);
    const E normalizer = reflector.normalizer(), tau = reflector.lapack_tau();
    unrolled<kWidth>([&](auto j) __attribute__((always_inline)) {
      const E product = v[j][row] + sums[j] * normalizer;
      if (j < k) overlaps_[k][j] = product;
      if (j > k) sums[j] = -tau * product, v[j][row] += sums[j];
    });
    v[k][row] = reflector.beta;
    for (int i = row + 1; i < m; ++i) {
      const E x = v[k][i] * normalizer;
      v[k][i] = x;
      unrolled<kWidth>([&](auto j) __attribute__((always_inline)) {
        if (j > k) v[j][i] += x * sums[j];
      });
    }
    return tau;
  }

  // Turns y = V^T x into the y for which the result is x + V y, and updates the rows of the panel's triangle.
  SHOAL_INLINE void solve_top(E* x, E* y, bool adjoint) const {
    unrolled<kWidth>([&](auto k) __attribute__((always_inline)) { y[k] += top_product(k, x); });
    const auto step = [&](int k) __attribute__((always_inline)) {
      y[k] = -tau_[k] * y[k];
      unrolled<kWidth>([&](auto j) __attribute__((always_inline)) {
        if (adjoint && j > k) y[j] += overlaps_[j][k] * y[k];
        if (!adjoint && j < k) y[j] += overlaps_[k][j] * y[k];
        if (j >= k) x[first_ + j] += j == k ? y[k] : v_[k][first_ + j] * y[k];
      });
    };
    adjoint ? (step(0), step(1), step(2), step(3)) : (step(3), step(2), step(1), step(0));
  }

  template <int kCount>
  __attribute__((noinline)) void reflect_tile(Rows<E> c, bool adjoint, int filled) const {
    const int below = first_ + kWidth, m = m_;
    const Rows<E> v = v_;
    E sums[kCount * kWidth], y[kCount * kWidth];
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      unrolled<kCount * kWidth>([&](auto t) __attribute__((always_inline)) {
        sums[t % kCount * kWidth + t / kCount] += v[t / kCount][i] * c[t % kCount][i];
      });
    };
    sum_all_in_blocks(below, filled, add_row, sums);
    unrolled<kCount * kWidth>([&](auto t) __attribute__((always_inline)) { y[t] = sums[t]; });
    for (int j = 0; j < kCount; ++j) solve_top(c[j], y + Index{j} * kWidth, adjoint);
    unrolled<kCount * kWidth>([&](auto t) __attribute__((always_inline)) { sums[t] = y[t]; });
    for (int i = below; i < m; ++i) {
      E x[kCount];
      unrolled<kCount>([&](auto j) __attribute__((always_inline)) { x[j] = c[j][i]; });
      unrolled<kCount * kWidth>([&](auto t) __attribute__((always_inline)) {
        x[t % kCount] += v[t / kCount][i] * sums[t % kCount * kWidth + t / kCount];
      });
      unrolled<kCount>([&](auto j) __attribute__((always_inline)) { c[j][i] = x[j]; });
    }
  }

  E overlaps_[kWidth][kWidth];  // v_k . v_j for j < k
  int m_, first_;
  Rows<E> v_;
  const E* tau_;
};

// scale_columns, with four rows' extents side by side.
template <class E, class R>
SHOAL_INLINE Mask<R> scale_long_columns(int m, int n, Rows<E> a, R* powers) {
  if (!kHasPanels<E> || m < kLeastPanelRows) return scale_columns(m, n, a, powers);
  R largest = 0;
  for (int j = 0; j < n; ++j) {
    E* column = a[j];
    Extent<R> extents[4];
    const auto add_rows = [&](int i) __attribute__((always_inline)) {
      unrolled<4>([&](auto k) __attribute__((always_inline)) { extents[k].add(column[i + k]); });
    };
    for (int i = 0; i < m - 4; i += 4) add_rows(i);
    add_rows(m - 4);
    const R extent =
        larger(larger(extents[0].value(), extents[1].value()), larger(extents[2].value(), extents[3].value()));
    largest = larger(largest, extent), powers[j] = column_power(extent);
    const R inverse = reciprocal(powers[j]);
#pragma GCC unroll 4
    for (int i = 0; i < m; ++i) column[i] = column[i] * inverse;
  }
  return is_finite(largest);
}

// Flattened, since the sums of a reflection that is not inlined go through memory.
template <class E>
__attribute__((flatten)) void factor_short_columns(int m, int n, int steps, Rows<E> a, E* tau) {
  factor_columns(m, n, steps, a, tau);
}

// factor_columns, by panels as far as they are whole and long.
template <class E>
SHOAL_INLINE void factor_long_columns(int m, int n, int steps, Rows<E> a, E* tau) {
  int first = 0;
  if constexpr (kHasPanels<E>) {
    constexpr int kWidth = Panel<E>::kWidth;
    for (; m - first >= kLeastPanelRows && (first + kWidth <= steps || first + kWidth == n); first += kWidth) {
      checkpoint(Index{m} * n);
      Panel<E> panel(m, first, a, tau);
      panel.factor(steps - first, tau);
      panel.reflect(a, first + kWidth, n, true, m);
    }
  }
  if (first < steps)
    factor_short_columns(m - first, n - first, steps - first, Rows<E>{a[first] + first, a.stride}, tau + first);
}

// The same for multiply_columns with ProductOfQ::form_q. `form_short` is that function, for what the panels leave.
template <class E>
SHOAL_INLINE void form_long_columns(int m, int n, int steps, Rows<E> v, const E* tau, Rows<E> q, auto form_short) {
  int done = 0;
  if constexpr (kHasPanels<E>) {
    constexpr int kWidth = Panel<E>::kWidth;
    while (m - done >= kLeastPanelRows && done + kWidth <= steps) done += kWidth;
    for (int j = 0; done != 0 && j < n; ++j)
      for (int i = 0; i < (j < done ? m : done); ++i) q[j][i] = Number<E>(i == j ? 1 : 0);
  }
  form_short(m - done, n - done, steps - done, Rows<E>{v[done] + done, v.stride}, tau + done,
             Rows<E>{q[done] + done, q.stride}, ProductOfQ::form_q);
  if constexpr (kHasPanels<E>) {
    for (; done != 0; done -= Panel<E>::kWidth) {
      checkpoint(Index{m} * n);
      const int first = done - Panel<E>::kWidth;
      Panel<E> panel(m, first, v, tau);
      panel.find_overlaps();
      panel.reflect(q, first, done, false, done);
      panel.reflect(q, done, n, false, m);
    }
  }
}

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
