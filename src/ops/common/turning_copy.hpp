// Copies a matrix on the host into or out of the column-major layout that LAPACK wants.
#pragma once

#include <algorithm>
#include <cstring>

#include "core/batch.hpp"

namespace shoal::impl {

// to[j][i] = from[i][j]. A strip uses whole cache lines on both sides, and the compiler turns a tile with shuffles.
template <class T>
void transpose(const T* from, Index from_stride, T* to, Index to_stride, int lines, int length) {
  constexpr int kTile = 16 / sizeof(T), kStrip = 64 / sizeof(T);
  for (int first = 0; first < lines; first += kStrip) {
    const bool whole = first + kStrip <= lines;
    int j = 0;
    for (; whole && j + kTile <= length; j += kTile) {
      for (int i = first; i < first + kStrip; i += kTile) {
        T tile[kTile][kTile];
        for (int k = 0; k < kTile * kTile; ++k)
          tile[k % kTile][k / kTile] = from[(i + k / kTile) * from_stride + j + k % kTile];
        for (int k = 0; k < kTile; ++k) std::memcpy(to + (j + k) * to_stride + i, tile[k], sizeof tile[k]);
      }
    }
    for (; j < length; ++j)
      for (int i = first; i < smaller(first + kStrip, lines); ++i) to[j * to_stride + i] = from[i * from_stride + j];
  }
}

template <class T>
void turning_copy(const Matrix<T>& from, const Matrix<T>& to, int rows, int cols) {
  const bool plain = !kIsComplex<T> || from.conjugated == to.conjugated;
  if (plain && from.row_stride == 1 && to.row_stride == 1) {
    for (int j = 0; j < cols; ++j) std::copy_n(&from(0, j), rows, &to(0, j));
  } else if (plain && from.col_stride == 1 && to.row_stride == 1) {
    transpose(from.data, from.row_stride, to.data, to.col_stride, rows, cols);
  } else if (plain && from.row_stride == 1 && to.col_stride == 1) {
    transpose(from.data, from.col_stride, to.data, to.row_stride, cols, rows);
  } else {
    for (int j = 0; j < cols; ++j)
      for (int i = 0; i < rows; ++i) to.set(i, j, from.get(i, j));
  }
}

}  // namespace shoal::impl
