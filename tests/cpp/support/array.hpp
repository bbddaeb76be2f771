// A batch on a context's device, in a buffer of exactly the size that its layout needs.
#pragma once

#include <memory>

#include "shoal/core.hpp"
#include "support/matrix.hpp"

namespace shoal::test {

enum class Layout {
  row_major,
  column_major,
  padded,     // column-major with a leading dimension and a gap between the matrices
  scattered,  // no unit stride, reversed columns, and two batch axes that cannot be merged if the count is even
  pointers,   // column-major, behind an array of pointers in reverse order
};
inline constexpr Layout kLayouts[] = {Layout::row_major, Layout::column_major, Layout::padded, Layout::scattered,
                                      Layout::pointers};

using Bytes = std::vector<unsigned char>;

class Array {
 public:
  // Every byte starts as 0xff, which is NaN, or -1 as an integer.
  Array(Context& context, shoal_dtype dtype, int count, int rows, int cols = 1, Layout layout = Layout::row_major);
  Array(Context& context, shoal_dtype dtype, const Mats& matrices, Layout layout = Layout::row_major);

  operator const shoal_batch*() const { return &description; }
  Mats get() const;
  Bytes bytes() const;
  // Whether the bytes between the elements are as they started.
  bool gaps_untouched() const;

  // Its batch shape is (count), or (2, count / 2) if the count is even.
  shoal_batch description = {};

 private:
  std::shared_ptr<void> allocate(std::size_t bytes) const;
  std::size_t byte_offset(int matrix, int row, int col) const;

  shoal_context* context_;
  int count_;
  std::int64_t origin_ = 0;
  std::size_t size_ = 0;
  std::shared_ptr<void> memory_, table_;
};

class Info {
 public:
  Info(Context& context, int count) : array_(context, SHOAL_INT32, Mats(count, identity(1) * 12345)) {}
  operator std::int32_t*() const { return static_cast<std::int32_t*>(array_.description.data); }
  std::vector<int> get() const;

 private:
  Array array_;
};

}  // namespace shoal::test
