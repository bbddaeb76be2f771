// Sums whose error does not grow with their length: short blocks are summed plainly, and the rounding error of adding a
// block to the total goes into the next block, as in Kahan's summation.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

inline constexpr int kSumBlock = 32;

// Moves `block` into `total`, and leaves in it what rounding dropped.
template <class E>
SHOAL_INLINE void carry(E& total, E& block) {
  const E old = total;
  total = old + block;
  block = select(is_finite(total), (old - total) + block, E(Real<E>(0)));
}

// Calls add(i) for first <= i < last, which adds term i to each of `sums`. A Fixed length is always short.
template <class Add, class... Sums>
SHOAL_INLINE void sum_in_blocks(int first, auto last, Add add, Sums&... sums) {
  if constexpr (std::is_integral_v<decltype(last)>) {
    if (last - first > 2 * kSumBlock) {
      return [&](Sums... totals) __attribute__((always_inline)) {
        for (int i = first; i < last;) {
          for (const int end = i + smaller(last - i, kSumBlock); i < end; ++i) add(i);
          (carry(totals, sums), ...);
        }
        ((sums += totals), ...);
      }(Sums(Real<Sums>(0))...);
    }
    for (int i = first; i < last; ++i) add(i);
  } else {
    SHOAL_UNROLL
    for (int i = first; i < last; ++i) add(i);
  }
}

// `sum` plus the squares of x[first], ..., x[last - 1].
template <class E>
SHOAL_INLINE Real<E> add_squares(Real<E> sum, int first, auto last, const E* x) {
  sum_in_blocks(first, last, [&](int i) __attribute__((always_inline)) { sum = dot_add(x[i], x[i], sum); }, sum);
  return sum;
}

}  // namespace shoal::impl
