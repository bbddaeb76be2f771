// Rare matrices take a slow path of their own, after the kernel that serves the rest. That kernel marks them in info,
// and a crew then works on each: one CPU thread, or some threads of a warp (for_crews.hpp).
#pragma once

#include "math/long_sum.hpp"

namespace shoal::impl {

// The mark. No caller ever sees it, and SIMD lanes can hold it as a float.
inline constexpr std::int32_t kAgain = -64;

// A crew of one, whose element may be a SIMD pack. Every thread of a crew must reach the same calls.
struct Alone {
  // Shares f(first), ..., f(last - 1) among the threads, and waits for them.
  SHOAL_INLINE static void for_each(int first, int last, auto f) {
    for (int i = first; i < last; ++i) f(i);
  }
  SHOAL_INLINE static void sync() {}
  // Whether the mask holds in some thread of this crew.
  SHOAL_INLINE static auto in_crew(const auto& mask) { return mask; }
  // Whether it holds for any of the matrices that keep in step: those of a pack, or of a warp.
  SHOAL_INLINE static bool in_step(const auto& mask) { return any(mask); }
  // These two combine the threads' numbers.
  SHOAL_INLINE static auto largest(const auto& x) { return x; }
  SHOAL_INLINE static auto total(const auto& x) { return x; }
  SHOAL_INLINE static int rank() { return 0; }
  SHOAL_INLINE static int size() { return 1; }
};

// The sum of term(i) over first <= i < last, for every thread.
template <class Term>
SHOAL_INLINE auto crew_sum(const auto& crew, int first, int last, Term term) {
  decltype(term(0)) sum = 0;
  const int start = first + crew.rank(), own = start < last ? (last - start - 1) / crew.size() + 1 : 0;
  sum_in_blocks(0, own, [&](int k) { sum += term(start + k * crew.size()); }, sum);
  return crew.total(sum);
}

// Calls f(row, col) over a matrix, with the threads along its longer side.
SHOAL_INLINE void for_entries(const auto& crew, int rows, int cols, auto f) {
  crew.for_each(0, larger(rows, cols), [&](int i) {
    SHOAL_UNROLL_BY(1)
    for (int j = 0; j < smaller(rows, cols); ++j) rows >= cols ? f(i, j) : f(j, i);
  });
}

}  // namespace shoal::impl
