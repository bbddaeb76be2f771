// Sorts the rows and columns of the graded matrices in CPU lanes, and puts their vectors' components back.
#pragma once

#include "core/batch.hpp"
#include "math/grading.hpp"
#include "math/sort.hpp"

namespace shoal::impl {

// The loops of a sorting network would cost more than the three comparisons of order 3.
SHOAL_INLINE void sort_by(auto n, auto order) {
  if constexpr (std::is_same_v<decltype(n), Fixed<3>>) {
    order(0, 1), order(0, 2), order(1, 2);
  } else {
    sorting_network(n, order);
  }
}

// Exchanges rows and columns i < j of the strict lower triangle.
template <class E>
SHOAL_INLINE void swap_symmetrically(const Mask<E>& swap, int n, Rows<E> a, int i, int j) {
  for (int k = 0; k < i; ++k) swap_where(swap, a[i][k], a[j][k]);
  for (int k = i + 1; k < j; ++k) {
    const E x = a[k][i], y = a[j][k];
    a[k][i] = select(swap, conj(y), x), a[j][k] = select(swap, conj(x), y);
  }
  for (int k = j + 1; k < n; ++k) swap_where(swap, a[k][i], a[k][j]);
  a[j][i] = select(swap, conj(a[j][i]), a[j][i]);
}

// Leaves RowSizes::of each row in `sizes`, and returns which lanes are graded. Some lane would need every entry anyway,
// so it makes one pass over the triangle.
template <class E, class R = Real<E>>
SHOAL_INLINE Mask<R> measure_rows(auto n, Rows<E> a, const R* d, RowSizes<R> rows, R* __restrict sizes) {
  for (int i = 0; i < n; ++i) {
    R size = rows.of_diagonal(d[i]);
    for (int j = 0; j < i; ++j) {
      const R entry = rows.of_entry(a[i][j]);
      size = larger(size, entry), sizes[j] = larger(sizes[j], entry);
    }
    sizes[i] = size;
  }
  Mask<R> graded{};
  for (int i = 0; i < n; ++i) graded = graded | rows.small(sizes[i]);
  return graded;
}

// Puts the rows of the graded lanes in ascending order of size. Row i then comes from origins[i].
template <class E, class R = Real<E>>
SHOAL_INLINE void sort_rows(auto n, Rows<E> a, R* d, const Mask<R>& graded, R* sizes, R* origins) {
  for (int i = 0; i < n; ++i) origins[i] = Number<R>(i);
  sort_by(n, [&](int i, int j) __attribute__((always_inline)) {
    const Mask<R> swap = graded & (sizes[j] < sizes[i]);
    swap_where(swap, sizes[i], sizes[j]), swap_where(swap, d[i], d[j]), swap_where(swap, origins[i], origins[j]);
    swap_symmetrically(swap, n, a, i, j);
  });
}

template <class E, class R = Real<E>>
SHOAL_INLINE void unsort_components(auto n, Rows<E> z, R* origins) {
  sort_by(n, [&](int i, int j) __attribute__((always_inline)) {
    const Mask<R> swap = origins[j] < origins[i];
    swap_where(swap, origins[i], origins[j]);
    for (int k = 0; k < n; ++k) swap_where(swap, z[k][i], z[k][j]);
  });
}

}  // namespace shoal::impl
