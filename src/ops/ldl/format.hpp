// LAPACK's format for A = L D L^T, in which each step interchanges only the rows and columns that are still to come.
// A = U D U^T is the same factorization of the matrix with its rows and columns reversed, so kernels know only L.
#pragma once

#include "core/batch.hpp"

namespace shoal::impl {

// One step of the factorization: it takes a 1 x 1 or 2 x 2 block, after swapping the block's last row with `row`.
struct LdlStep {
  int size, row;
};

struct LdlFormat {
  int n;
  bool hermitian, upper;

  // Entry (j, i) from entry (i, j).
  template <class E>
  SHOAL_INLINE E mirror(const E& x) const {
    return hermitian ? conj(x) : x;
  }
  template <class E>
  SHOAL_INLINE E on_diagonal(const E& x) const {
    return hermitian ? E(real(x)) : x;
  }

  SHOAL_INLINE Part triangle() const { return upper ? Part::upper : Part::lower; }
  Batch view(const Batch& stored) const { return upper ? stored.reversed() : stored; }
  // Between the kernels' index and the stored one, in either direction.
  SHOAL_INLINE int stored(int k) const { return upper ? n - 1 - k : k; }

  SHOAL_INLINE std::int32_t encode(LdlStep step) const { return (step.size == 2 ? -1 : 1) * (stored(step.row) + 1); }
  SHOAL_INLINE LdlStep decode(const Matrix<std::int32_t>& pivots, int k) const {
    const std::int32_t pivot = pivots(stored(k), 0);
    return {pivot < 0 ? 2 : 1, stored(abs(pivot) - 1)};
  }

  // The stored index of the first pivot that no factorization can give, or -1.
  SHOAL_INLINE int first_bad_pivot(const Matrix<std::int32_t>& pivots) const {
    for (int k = 0; k < n;) {
      const std::int32_t pivot = pivots(stored(k), 0);
      if (pivot == 0 || pivot < -n || pivot > n) return stored(k);
      const LdlStep step = decode(pivots, k);
      const int last = k + step.size - 1;
      if (step.row < last || pivots(stored(last), 0) != pivot) return stored(k);
      k = last + 1;
    }
    return -1;
  }
};

}  // namespace shoal::impl
