// The work space of `exponentiate` as rows in memory, for one CPU thread or one GPU block.
#pragma once

#include "ops/common/crew.hpp"
#include "ops/expm/methods.hpp"
#include "ops/expm/squaring.hpp"

namespace shoal::impl {

// One CPU thread.
struct AloneOnRows : Alone {
  SHOAL_INLINE static void for_entries(auto n, auto f) {
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < n; ++j) f(i, j);
  }
};

// `rows` has expm_work_rows(n). product(c, a, b, add) takes Rows. Both it and the crew's loops end with a barrier.
template <class E, class Order, class Crew, class Product>
struct ExponentialInMemory : Crew {
  Order n;
  Rows<E> rows;
  Product product;

  SHOAL_INLINE Rows<E> matrix(int k) const { return {rows[k * n], rows.stride}; }
  SHOAL_INLINE Real<E>& unit(int i) const { return reinterpret_cast<Real<E>*>(rows[kWorkingMatrices * n + 1])[i]; }
  SHOAL_INLINE auto entries(int i, int j) const {
    return [first = rows[i] + j, apart = Index{n} * rows.stride](int k)
               __attribute__((always_inline)) -> E& { return first[k * apart]; };
  }

  SHOAL_INLINE void each(auto f) const {
    Crew::for_entries(n, [&](int i, int j) __attribute__((always_inline)) { f(i, j, entries(i, j)); });
  }
  SHOAL_INLINE void each_diagonal(auto f) const {
    Crew::for_each(
        0, n, [&](int i) __attribute__((always_inline)) { f(entries(i, i), rows[kWorkingMatrices * n][i], unit(i)); });
  }
  SHOAL_INLINE void multiply(int c, int a, int b, bool add) const { product(matrix(c), matrix(a), matrix(b), add); }
};

template <class Crew, class E, class Order, class Product>
SHOAL_INLINE ExponentialInMemory<E, Order, Crew, Product> in_memory(Order n, Rows<E> rows, Product product) {
  return {{}, n, rows, product};
}

}  // namespace shoal::impl
