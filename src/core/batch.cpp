#include "core/batch.hpp"

namespace shoal::impl {
namespace {

bool is_whole(const Batch& batch) {
  Index total = 1;
  for (int axis = 0; axis < batch.rank; ++axis) total *= batch.shape[axis];
  return batch.first == 0 && batch.count == total;
}

}  // namespace

Batch Batch::distinct() const {
  if (!is_whole(*this)) return *this;
  Batch view = *this;
  view.rank = 0, view.count = 1, view.shape[0] = 1;
  for (int axis = 0; axis < rank; ++axis) {
    if (strides[axis] == 0) continue;
    view.shape[view.rank] = shape[axis], view.strides[view.rank++] = strides[axis];
    view.count *= shape[axis];
  }
  view.rank = larger(view.rank, 1);
  return view;
}

Batch Batch::repeat(const Batch& results) const {
  if (results.count == count) return results;
  Batch view = results;
  view.rank = rank, view.count = count;
  Index step = results.strides[0];
  for (int axis = rank - 1; axis >= 0; --axis) {
    view.shape[axis] = shape[axis], view.strides[axis] = strides[axis] == 0 ? 0 : step;
    if (strides[axis] != 0) step *= shape[axis];
  }
  return view;
}

Batch dense_batch(void* data, shoal_dtype dtype, Index count, int rows, int cols, Layout layout) {
  const bool by_rows = layout == Layout::row_major;
  return {.data = data,
          .dtype = dtype,
          .rows = rows,
          .cols = cols,
          .row_stride = by_rows ? cols : 1,
          .col_stride = by_rows ? 1 : rows,
          .count = count,
          .shape = {count},
          .strides = {Index{rows} * cols}};
}

}  // namespace shoal::impl
