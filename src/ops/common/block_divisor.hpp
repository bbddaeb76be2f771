// Division by a shared matrix with blocks of order 1 and 2 on its diagonal, for a number or a SIMD pack.
#pragma once

#include "core/scratch.hpp"
#include "math/divisor.hpp"

namespace shoal::impl {

// One row. With s = y / own, a row of a pair becomes (ratio s - the other's s) / determinant, and any other s.
template <class T>
struct BlockDivisor {
  Divisor<T> own, determinant = {};
  T ratio = T(0);
  bool starts_a_pair = false;
};

inline Room room_for_block_divisors(shoal_dtype dtype, int n) {
  return {dtype, n, with_type(dtype, [&]<class T>() { return int(ceil_div(sizeof(BlockDivisor<T>), sizeof(T))); })};
}

template <class E, class T>
SHOAL_INLINE void divide_by_blocks(const BlockDivisor<T>* rows, int n, E* y) {
  const auto over = [](const E& x, const Divisor<T>& d) { return x * convert<E>(d.inverse) * Real<E>(d.boost); };
  SHOAL_UNROLL_BY(1)
  for (int i = 0; i < n; ++i) {
    const E first = y[i] = over(y[i], rows[i].own);
    if (!rows[i].starts_a_pair) continue;
    const E second = over(y[i + 1], rows[i + 1].own);
    y[i] = over(mul_add(convert<E>(rows[i].ratio), first, -second), rows[i].determinant), ++i;
    y[i] = over(mul_add(convert<E>(rows[i].ratio), second, -first), rows[i].determinant);
  }
}

}  // namespace shoal::impl
