// Loops over a matrix that is to stay in registers, on a CPU too.
#pragma once

#include <utility>

#include "core/scalar.hpp"

namespace shoal::impl {

template <int N, int... kEntry>
SHOAL_INLINE void for_square(const auto& f, std::integer_sequence<int, kEntry...> /*all*/) {
  (f(Fixed<kEntry / N>{}, Fixed<kEntry % N>{}), ...);
}

// Calls f(row, col) with constants, row by row.
template <int N>
SHOAL_INLINE void for_square(const auto& f) {
  for_square<N>(f, std::make_integer_sequence<int, N * N>{});
}

}  // namespace shoal::impl
