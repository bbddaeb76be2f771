// What threads have found wrong with a triangular system, as a number of which the largest counts.
#pragma once

#include "core/batch.hpp"

namespace shoal::impl {

// In the order in which they count: of B, zeros on the diagonal from the last to the first, of A.
struct TriangularFault {
  int n, rank = 0;

  SHOAL_INLINE explicit TriangularFault(int order) : n(order) {}
  SHOAL_INLINE void of_b() { rank = larger(rank, 1); }
  SHOAL_INLINE void zero_at(int k) { rank = larger(rank, n + 1 - k); }
  SHOAL_INLINE void of_a() { rank = n + 2; }
  SHOAL_INLINE std::int32_t info() const {
    return rank == 0 ? 0 : (rank == 1 || rank == n + 2 ? SHOAL_INFO_NOT_FINITE : n + 2 - rank);
  }
};

}  // namespace shoal::impl
