#include "ops/common/views.hpp"

#include <algorithm>

namespace shoal::impl {
namespace {

Batch with_axis(Batch x, Index length, Index stride) {
  const int last = x.rank - 1;
  if (x.shape[last] == 1 || x.strides[last] == stride * length) {
    x.shape[last] *= length, x.strides[last] = stride;
  } else {
    x.shape[x.rank] = length, x.strides[x.rank++] = stride;
  }
  x.first *= length, x.count *= length;
  return x;
}

}  // namespace

bool is_shared(const Batch& x) {
  return x.count == 1 || std::all_of(x.strides, x.strides + x.rank, [](Index stride) { return stride == 0; });
}

std::optional<Batch> stacked(const Batch& x) {
  constexpr Index kMostRows = 1 << 30;
  if (x.count == 1) return x;
  if (x.indirect || x.rank != 1 || x.count > kMostRows / larger(x.rows, 1)) return {};
  if (x.rows != 1 && x.strides[0] != x.rows * x.row_stride) return {};
  Batch one = x.slice(0, 1);
  one.row_stride = x.rows == 1 ? x.strides[0] : x.row_stride, one.rows = static_cast<int>(x.count * x.rows);
  return one;
}

bool takes_an_axis(const Batch& x) { return !x.indirect && x.rank < SHOAL_MAX_BATCH_RANK; }

Batch repeated(const Batch& x, Index times) { return with_axis(x, times, 0); }

Batch cut_rows(const Batch& x, int pieces, int height) {
  return with_axis(x.block(0, 0, height, x.cols), pieces, height * x.row_stride);
}

}  // namespace shoal::impl
