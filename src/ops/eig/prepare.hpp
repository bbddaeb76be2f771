// What every method does to a matrix before it iterates: check, permute, balance and scale.
#pragma once

#include "math/scaling.hpp"
#include "ops/eig/balance.hpp"

namespace shoal::impl::eig {

// Calls f(row, col) with neighbouring threads on neighbours in memory.
SHOAL_INLINE void along_memory(const auto& crew, const Batch& batch, auto f) {
  const bool by_rows = batch.row_major();
  crew.for_each(0, batch.rows, [&](int k) {
    for (int l = 0; l < batch.rows; ++l) f(by_rows ? l : k, by_rows ? k : l);
  });
}

template <class T>
SHOAL_INLINE void load_matrix(const auto& crew, const Work<T>& w, const Batch& batch, Index m) {
  const Matrix<T> a = batch.matrix<T>(m);
  along_memory(crew, batch, [&](int i, int j) { w.h[i][j] = a.get(i, j); });
}

template <class E>
SHOAL_INLINE void for_each_entry(const auto& crew, const Work<E>& w, auto f) {
  crew.for_each(0, w.n, [&](int i) {
    for (int j = 0; j < w.n; ++j) f(w.h[i][j]);
  });
}

// The largest part in H, or infinity if H is not finite.
template <class E, class R = Real<E>>
SHOAL_INLINE R extent_of(const auto& crew, const Work<E> w) {
  Extent<R> extent;
  for_each_entry(crew, w, [&](const E& x) { extent.add(x); });
  return crew.largest(extent.value());
}

// Divides H by the power of two that brings its extent to `level`, or as near as a normal number can, and returns that.
template <class E, class R = Real<E>>
SHOAL_INLINE R bring_to(const auto& crew, const Work<E> w, const R& extent, Number<E> level) {
  const R power = magnitude(extent * R(1 / level)), inverse = reciprocal(power);
  for_each_entry(crew, w, [&](E& x) { x = x * inverse; });
  return power;
}

template <class E>
struct Prepared {
  Mask<E> finite, balanced;
  Window<E> window;
  Real<E> power, outer_power;  // H was divided by both
};

// Replaces A in H by Z^-1 A Z over a power of two, where Z has one entry in each row. A matrix that is not finite
// becomes zero. w.values receives the eigenvalues outside the window.
template <class E, class R = Real<E>>
SHOAL_INLINE Prepared<E> prepare(const auto& crew, const Work<E> w, const Mask<E>& may_balance) {
  const int n = w.n;
  R extent = extent_of(crew, w);
  const Mask<E> finite = is_finite(extent);
  if (crew.in_step(!finite)) for_each_entry(crew, w, [&](E& x) { x = select(finite, x, zero<E>()); });
  extent = select(finite, extent, R(0));
  crew.for_each(w.first_row, 0, [&](int i) {
    for (int j = 0; j < n; ++j) w.h[i][j] = zero<E>();
    w.h[i][i + n] = R(1);
  });

  // An isolated eigenvalue is taken before any scaling, so it is exact however small it is.
  const Window<E> window = isolate(crew, w);
  crew.for_each(0, n, [&](int k) { w.values[k] = w.h[k][k]; });
  const Mask<E> balanced = may_balance & is_lopsided(crew, w, window);
  R outer_power = 1;
  if (crew.in_step(balanced)) {
    outer_power = bring_to(crew, w, select(balanced, extent, R(kBalancingLevel<E>)), kBalancingLevel<E>);
    balance(crew, w, window, balanced);
    extent = extent_of(crew, w);
  }
  return {finite, balanced, window, bring_to(crew, w, extent, kLevel<E>), outer_power};
}

// For a vendor's vectors of H, whose columns lie n apart: Z <- Z vectors.
template <class T>
SHOAL_INLINE void take_vectors(const auto& crew, const Work<T>& w, const T* vectors) {
  crew.for_each(w.first_row, 0, [&](int i) {
    T* row = w.h[i];
    int l = 0;
    while (l + 1 < w.n && is_zero(row[l])) ++l;
    const Real<T> factor = real(row[l]);
    for (int j = 0; j < w.n; ++j) row[j] = vectors[Index{j} * w.n + l] * factor;
  });
}

}  // namespace shoal::impl::eig
