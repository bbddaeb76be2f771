#include "ops/common/views.hpp"

#include <algorithm>

#include "core/error.hpp"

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

Index sharing(const Batch& x) {
  if (is_shared(x)) return x.count;
  const Index run = x.shape[x.rank - 1];
  return x.strides[x.rank - 1] == 0 && x.first % run == 0 && x.count % run == 0 ? run : 1;
}

std::optional<Batch> every(const Batch& x, Index step) {
  Batch view = x;
  view.count /= step;
  if (view.count == 1) return view;
  const int last = x.rank - 1;
  if (last == 0 && (!x.indirect || x.strides[0] == 0))
    view.corner += x.first * x.strides[0], view.first = 0, view.shape[0] = x.count;
  if (view.first % step != 0 || view.shape[last] % step != 0) return {};
  view.first /= step, view.shape[last] /= step, view.strides[last] *= step;
  if (view.shape[last] == 1 && last > 0) --view.rank;
  return view;
}

std::optional<Batch> side_by_side(const Batch& x, Index width) {
  constexpr Index kMostColumns = 1 << 30;
  if (width == 1) return x;
  const Index apart = x.strides[x.rank - 1];
  if (x.indirect || width > kMostColumns / larger(x.cols, 1) || (x.cols != 1 && apart != x.cols * x.col_stride))
    return {};
  if (x.rank != 1 && (x.first % width != 0 || x.shape[x.rank - 1] % width != 0)) return {};
  Batch view = assured(every(x, width));
  view.col_stride = x.cols == 1 ? apart : x.col_stride, view.cols = static_cast<int>(width * x.cols);
  return view;
}

std::optional<Batch> stacked(const Batch& x) {
  const std::optional<Batch> turned = side_by_side(x.transposed(), x.count);
  return turned ? std::optional(turned->transposed()) : std::nullopt;
}

Batch assured(const std::optional<Batch>& view) {
  if (!view) fail(SHOAL_INTERNAL_ERROR, "a method was chosen for strides that it cannot take");
  return *view;
}

bool takes_an_axis(const Batch& x) { return !x.indirect && x.rank < SHOAL_MAX_BATCH_RANK; }

Batch repeated(const Batch& x, Index times) { return with_axis(x, times, 0); }

Batch cut_rows(const Batch& x, int pieces, int height) {
  return with_axis(x.block(0, 0, height, x.cols), pieces, height * x.row_stride);
}

}  // namespace shoal::impl
