// Sorting without branches, so that every lane can have its own order.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

template <class E>
SHOAL_INLINE void swap_where(const Mask<E>& mask, E& x, E& y) {
  const E old = x;
  x = select(mask, y, old), y = select(mask, old, y);
}

// Calls order(i, j), i < j, for each comparator of Batcher's odd-even merge sort of n items.
template <class Order>
SHOAL_INLINE void sorting_network(auto n, Order order) {
  SHOAL_UNROLL
  for (int level = 0; 1 << level < n; ++level) {
    SHOAL_UNROLL
    for (int down = 0; down <= level; ++down) {
      const int run = 1 << level, gap = run >> down;
      SHOAL_UNROLL
      for (int i = 0; i < n; ++i)
        if (i + gap < n && ((i & gap) != 0) == (down != 0) && (i ^ (i + gap)) < 2 * run) order(i, i + gap);
    }
  }
}

}  // namespace shoal::impl
