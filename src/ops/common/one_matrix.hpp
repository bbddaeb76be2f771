// Steps on a single matrix in memory, for kernels and for the loops around LAPACK.
#pragma once

#include "core/batch.hpp"

namespace shoal::impl {

template <class T>
SHOAL_INLINE Matrix<T> starting_at(const Matrix<T>& a, int row, int col) {
  return {&a(row, col), a.row_stride, a.col_stride, a.conjugated};
}
template <class T>
SHOAL_INLINE Matrix<T> transposed(const Matrix<T>& a) {
  return {a.data, a.col_stride, a.row_stride, a.conjugated};
}
template <class T>
SHOAL_INLINE Matrix<T> conjugate(const Matrix<T>& a) {
  return {a.data, a.row_stride, a.col_stride, !a.conjugated};
}
SHOAL_INLINE constexpr Part transposed(Part part) {
  return part == Part::all ? part : (part == Part::lower ? Part::upper : Part::lower);
}

// Fills `part` with NaN. The work is shared among `size` threads, of which this is number `rank`.
template <class T>
SHOAL_INLINE void fill_with_nan(const Matrix<T>& a, int rows, int cols, Part part, int rank = 0, int size = 1) {
  SHOAL_UNROLL_BY(1)
  for (int i = 0; i < rows; ++i) {
    const int end = part == Part::lower ? smaller(i + 1, cols) : cols;
    SHOAL_UNROLL_BY(1)
    for (int j = (part == Part::upper ? i : 0) + rank; j < end; j += size) a(i, j) = filled<T>(kNaN<T>);
  }
}

// A dense matrix at `data` that is laid out as `like` is, so that copies between the two run along memory.
template <class T>
Matrix<T> dense_like(T* data, const Batch& like) {
  return like.row_major() ? Matrix<T>{data, like.cols, 1} : Matrix<T>{data, 1, like.rows};
}

// Returns whether the numbers are finite. It tests their exponents as integers, in a form that compilers vectorize: one
// more than the largest exponent carries into the sign.
template <class R>
bool copy_numbers(const R* from, R* to, Index count) {
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  const auto exponent = bits_as<Bits>(kInfinity<R>), one = bits_as<Bits>(kSmallestNormal<R>);
  Bits carries = 0;
  for (Index k = 0; k < count; ++k) carries |= (bits_as<Bits>(to[k] = from[k]) & exponent) + one;
  return carries >> (8 * sizeof(R) - 1) == 0;
}

// Copies `part` on the host, and sets the rest to zero if `clear_rest`. Returns whether the part is finite.
template <class T>
bool copy_matrix(Matrix<T> from, Matrix<T> to, int rows, int cols, Part part = Part::all, bool clear_rest = false) {
  if (rows != 1 && (cols == 1 || !to.row_major()))
    return copy_matrix(transposed(from), transposed(to), cols, rows, transposed(part), clear_rest);
  from.conjugated = from.conjugated != to.conjugated;
  const bool plain = from.col_stride == 1 && to.col_stride == 1 && !(kIsComplex<T> && from.conjugated);
  bool finite = true;
  for (int i = 0; i < rows; ++i) {
    const int begin = part == Part::upper ? smaller(i, cols) : 0;
    const int end = part == Part::lower ? smaller(i + 1, cols) : cols;
    if (plain) {
      finite &= copy_numbers(reinterpret_cast<const Real<T>*>(&from(i, begin)),
                             reinterpret_cast<Real<T>*>(&to(i, begin)), Index{end - begin} * (kIsComplex<T> ? 2 : 1));
    } else {
      for (int j = begin; j < end; ++j) finite &= is_finite(to(i, j) = from.get(i, j));
    }
    if (!clear_rest) continue;
    for (int j = 0; j < begin; ++j) to(i, j) = T(0);
    for (int j = end; j < cols; ++j) to(i, j) = T(0);
  }
  return finite;
}

}  // namespace shoal::impl
