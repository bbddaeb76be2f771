// Loops with constant indices, so that the arrays that they index stay in registers.
#pragma once

#include <utility>

#include "cpu/target.hpp"
#include "math/long_sum.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// Calls f(Fixed<0>), ..., f(Fixed<kCount - 1>).
template <int kCount, class F>
SHOAL_INLINE void unrolled(F f) {
  [&]<int... k>(std::integer_sequence<int, k...>)
      __attribute__((always_inline)) { (f(Fixed<k>{}), ...); }(std::make_integer_sequence<int, kCount>{});
}

// sum_in_blocks for an array of sums, from zero.
template <class E, int kCount, class Add>
SHOAL_INLINE void sum_all_in_blocks(int first, int last, Add add, E (&sums)[kCount]) {
  [&]<int... k>(std::integer_sequence<int, k...>) __attribute__((always_inline)) {
    ((sums[k] = Number<E>(0)), ...);
    sum_in_blocks(first, last, add, sums[k]...);
  }(std::make_integer_sequence<int, kCount>{});
}

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
