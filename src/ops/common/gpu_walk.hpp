// A thread's way through part of a matrix, such that neighbouring threads take neighbours in memory.
#pragma once

#include "core/batch.hpp"
#include "gpu/portability.hpp"

namespace shoal::impl::gpu {

// The thread stays at position `own` of the rows if they lie along memory, and else of the columns. It goes through
// every `stride`-th of these lines from `first` on.
template <class T>
class Walk {
 public:
  const bool by_rows;

  // `strictly` leaves out the diagonal of a triangle.
  SHOAL_DEVICE Walk(const Matrix<T>& a, int rows, int cols, Part part, bool strictly, int own, int first = 0,
                    int stride = 1)
      : by_rows(a.row_major()),
        at_(by_rows ? &a(first, own) : &a(own, first)),
        step_(stride * (by_rows ? a.row_stride : a.col_stride)) {
    const bool later = part == (by_rows ? Part::lower : Part::upper);
    const int skip = strictly ? 1 : 0, begin = later ? own + skip : 0, lines = by_rows ? rows : cols;
    const int end = part == Part::all || later ? lines : smaller(own + 1 - skip, lines);
    begin_ = begin - first, length_ = own < (by_rows ? cols : rows) ? larger(end - begin, 0) : 0;
  }

  // Whether the part has the entry of the line that is `distance` past the first.
  SHOAL_DEVICE bool covers(int distance) const { return unsigned(distance - begin_) < unsigned(length_); }
  // The address of the entry in this line, and on to the next.
  SHOAL_DEVICE T* next() {
    T* entry = at_;
    at_ += step_;
    return entry;
  }

 private:
  T* at_;
  Index step_;
  int begin_, length_;
};

}  // namespace shoal::impl::gpu
