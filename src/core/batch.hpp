// Views of batches and of single matrices. They own nothing, and kernels take them by value.
#pragma once

#include "core/dtype.hpp"

namespace shoal::impl {

// One matrix in memory.
template <class T>
struct Matrix {
  T* data;
  Index row_stride, col_stride;
  bool conjugated = false;

  // The element as stored, whatever `conjugated` says.
  SHOAL_INLINE T& operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }
  SHOAL_INLINE T get(Index row, Index col = 0) const { return oriented((*this)(row, col)); }
  SHOAL_INLINE void set(Index row, Index col, T x) const { (*this)(row, col) = oriented(x); }
  SHOAL_INLINE T oriented(T x) const {
    if constexpr (kIsComplex<T>) x.im = conjugated ? -x.im : x.im;
    return x;
  }
  // Element (row, col) of the Hermitian matrix that the lower triangle defines.
  SHOAL_INLINE T hermitian(Index row, Index col) const {
    const T x = get(larger(row, col), smaller(row, col));
    return row == col ? T(real(x)) : row > col ? x : conj(x);
  }
  // Whether neighbours in a row lie closer together than neighbours in a column.
  SHOAL_INLINE bool row_major() const { return abs(col_stride) <= abs(row_stride); }
};

// A row-major working matrix in cache, shared memory or registers. a[i] is row i.
template <class E>
struct Rows {
  E* data;
  int stride;
  SHOAL_INLINE E* operator[](int row) const { return data + Index{row} * stride; }
};

// `count` matrices, numbered in row-major order of the call's batch axes. Transposing, conjugating and cutting make
// new views, so an operation needs to implement only one triangle and one side.
struct Batch {
  void* data = nullptr;
  shoal_dtype dtype = 0;  // 0 for an optional operand that is absent
  bool indirect = false, conjugated = false;
  int rank = 1;  // the axes left after merging
  int rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;
  Index count = 0;
  Index first = 0;   // the number, along the axes below, of matrix 0
  Index corner = 0;  // the offset of element (0, 0) within a matrix
  Index shape[SHOAL_MAX_BATCH_RANK] = {}, strides[SHOAL_MAX_BATCH_RANK] = {};

  SHOAL_INLINE explicit operator bool() const { return dtype != 0; }

  // In elements, or in pointers if `indirect`.
  SHOAL_INLINE Index offset(Index i) const {
    i += first;
    Index sum = 0;
    SHOAL_UNROLL_BY(1)
    for (int axis = rank - 1; axis > 0; --axis) {
      const Index rest = i / shape[axis];
      sum += (i - rest * shape[axis]) * strides[axis];
      i = rest;
    }
    return sum + i * strides[0];
  }
  template <class T>
  SHOAL_INLINE T* pointer(Index i) const {
    const Index at = offset(i);
    return (indirect ? static_cast<T* const*>(data)[at] : static_cast<T*>(data) + at) + corner;
  }
  template <class T>
  SHOAL_INLINE Matrix<T> matrix(Index i) const {
    return {pointer<T>(i), row_stride, col_stride, conjugated};
  }

  Index bytes_each() const { return dtype == 0 ? 0 : size_of(dtype) * rows * cols; }
  // The elements of a whole dense batch, such as a temporary. Null during a scratch query.
  template <class T = std::int32_t>
  T* elements() const {
    return static_cast<T*>(data);
  }

  SHOAL_INLINE bool row_major() const { return rows == 1 || (cols != 1 && abs(col_stride) <= abs(row_stride)); }
  // Whether each matrix fills rows * cols consecutive elements, by rows or by columns.
  SHOAL_INLINE bool compact() const {
    return ((cols == 1 || col_stride == 1) && (rows == 1 || row_stride == cols)) ||
           (row_stride == 1 && col_stride == rows);
  }
  // Whether, besides, each matrix follows the one before.
  SHOAL_INLINE bool dense() const { return compact() && !indirect && rank == 1 && strides[0] == Index{rows} * cols; }

  Batch slice(Index start, Index length) const {
    Batch view = *this;
    view.first += start, view.count = length;
    return view;
  }
  Batch block(int row, int col, int height, int width) const {
    Batch view = *this;
    view.corner += row * row_stride + col * col_stride, view.rows = height, view.cols = width;
    return view;
  }
  Batch diagonal() const {
    Batch view = block(0, 0, smaller(rows, cols), 1);
    view.row_stride += col_stride;
    return view;
  }
  Batch transposed() const {
    Batch view = *this;
    view.rows = cols, view.cols = rows, view.row_stride = col_stride, view.col_stride = row_stride;
    return view;
  }
  Batch conjugate() const {
    Batch view = *this;
    view.conjugated = !conjugated;
    return view;
  }
  Batch adjoint() const { return transposed().conjugate(); }
  // Rows and columns in the opposite order, which turns an upper triangle into a lower one.
  Batch reversed() const {
    Batch view = block(rows - 1, cols - 1, rows, cols);
    view.row_stride = -row_stride, view.col_stride = -col_stride;
    return view;
  }

  // Without the axes along which the batch is broadcast: each matrix once. A slice is returned as it is.
  Batch distinct() const;
  // `results` is a Temporary with one matrix for each of distinct(). Repeats them as this batch repeats its own.
  Batch repeat(const Batch& results) const;
};

enum class Layout { row_major, column_major };

// Matrices that follow one another in `data`.
Batch dense_batch(void* data, shoal_dtype dtype, Index count, int rows, int cols, Layout layout = Layout::row_major);

// The part of each matrix that a copy touches; triangles include the diagonal.
enum class Part { all, lower, upper };

}  // namespace shoal::impl
