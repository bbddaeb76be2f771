// What every lane solver does before and after its method: scaling, order and info. u[j] and v[j] are columns.
#pragma once

#include "math/conventions.hpp"
#include "math/scaling.hpp"
#include "math/sort.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {

// A lane that holds whole columns. Threads that each hold some of the rows offer the same functions.
struct WholeColumns {
  static constexpr bool kMovesColumns = false;
  SHOAL_INLINE static int row(int own) { return own; }
  SHOAL_INLINE static auto sum(const auto& x) { return x; }
  SHOAL_INLINE static auto largest(const auto& x) { return x; }
  SHOAL_INLINE static bool anywhere(const auto& mask) { return any(mask); }
};

template <class Split, class E>
SHOAL_INLINE Real<E> squared_norm(auto m, const E* x) {
  Real<E> sum = 0;
  SHOAL_UNROLL
  for (int i = 0; i < m; ++i) sum = dot_add(x[i], x[i], sum);
  return Split::sum(sum);
}

// x^H y
template <class Split, class E>
SHOAL_INLINE E inner_product(auto m, const E* x, const E* y) {
  E sum = Real<E>(0);
  SHOAL_UNROLL
  for (int i = 0; i < m; ++i) sum = mul_add(conj(x[i]), y[i], sum);
  return Split::sum(sum);
}

// Scales the n columns, and multiplies them by `factor`.
template <class Split, class R>
SHOAL_INLINE Scaling<R> scale_columns(auto m, auto n, auto& a, const R& factor) {
  Extent<R> extent;
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    SHOAL_UNROLL
    for (int i = 0; i < m; ++i) extent.add(a[j][i]);
  }
  const Scaling<R> scaling(Split::largest(extent.value()));
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    SHOAL_UNROLL
    for (int i = 0; i < m; ++i) a[j][i] = scaling.apply(a[j][i]) * factor;
  }
  return scaling;
}

// A singular value of the scaled matrix, as the caller wants it.
template <class R>
SHOAL_INLINE R unscaled(const R& value, const Scaling<R>& scaling, const SvdProblem& p) {
  return scaling.undo_within_range(value) * (p.excess ? R(1) : scaling.excess());
}

template <class R>
struct Outcome {
  R info, excess;

  SHOAL_INLINE void store(const SvdProblem& p, Index m) const {
    p.info[m] = static_cast<std::int32_t>(info);
    if (p.excess) *p.excess.pointer<R>(m) = excess;
  }
};

// The results that a lane holds: n values, columns of U with m entries and columns of V with `v_rows`.
template <class R, class Columns, class Length, class Count>
struct Triplets {
  R* s;
  Columns u, v;
  Length m, v_rows;
  Count n, u_cols;
  bool has_u, has_v;

  SHOAL_INLINE void exchange(const Mask<R>& swap, int i, int j) const {
    swap_where(swap, s[i], s[j]);
    if (kLanes<R> > 1 && !any(swap)) return;
    SHOAL_UNROLL
    for (int k = 0; k < m && has_u; ++k) swap_where(swap, u[i][k], u[j][k]);
    SHOAL_UNROLL
    for (int k = 0; k < v_rows && has_v; ++k) swap_where(swap, v[i][k], v[j][k]);
  }
  SHOAL_INLINE void sort_descending() const {
    sorting_network(n, [&](int i, int j) __attribute__((always_inline)) { exchange(s[i] < s[j], i, j); });
  }

  // Undoes the scaling. Adds NaN to a failed matrix's results, and to others the 0 that turns -0 into 0.
  SHOAL_INLINE Outcome<R> finish(const Scaling<R>& scaling, const Mask<R>& converged, const SvdProblem& p) const {
    Mask<R> in_range = scaling.finite();
    SHOAL_UNROLL
    for (int j = 0; j < n; ++j) s[j] = unscaled(s[j], scaling, p), in_range = in_range & is_finite(s[j]);
    const R poison = select(p.tolerated() != 0 ? in_range : in_range & converged, R(0), R(kNaN<R>));
    const auto spoil = [&](auto rows, auto* x) __attribute__((always_inline)) {
      SHOAL_UNROLL
      for (int i = 0; i < rows; ++i) x[i] += filled<std::remove_pointer_t<decltype(x)>>(poison);
    };
    spoil(n, s);
    SHOAL_UNROLL
    for (int j = 0; j < u_cols && has_u; ++j) spoil(m, &u[j][0]);
    SHOAL_UNROLL
    for (int j = 0; j < n && has_v; ++j) spoil(v_rows, &v[j][0]);
    return {eigh_info<R>(scaling.finite(), converged, in_range), scaling.excess()};
  }
};

}  // namespace shoal::impl
