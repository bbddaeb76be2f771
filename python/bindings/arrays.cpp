#include "arrays.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "contexts.hpp"

namespace shoal::python {
namespace {

// Without its batch axes.
shoal_batch first_matrix(const Array& x) {
  const std::int64_t down = x.core > 0 ? x.stride(x.depth()) : 1, along = x.core > 1 ? x.stride(x.depth() + 1) : 1;
  return {x.data, x.dtype, 0, x.rows(), x.cols(), down, along, 0, {}, {}};
}

void add_axis(shoal_batch& batch, std::int64_t length, std::int64_t stride) {
  batch.batch_shape[batch.batch_rank] = length, batch.batch_strides[batch.batch_rank++] = stride;
}

struct Axis {
  std::int64_t length = 1;
  std::array<std::int64_t, kMostOperands> strides = {};
};

// The call's batch axes, without those of length 1, and merged where they continue one another in every array.
std::vector<Axis> fewest_axes(std::span<const Array> arrays, std::size_t depth) {
  std::vector<Axis> axes;
  for (std::size_t from_end = depth; from_end > 0; --from_end) {
    Axis axis;
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      const Array& x = arrays[k];
      if (x.depth() >= from_end && x.shape[x.depth() - from_end] != 1)
        axis.length = x.shape[x.depth() - from_end], axis.strides[k] = x.stride(x.depth() - from_end);
    }
    if (axis.length == 0) return {axis};
    if (axis.length == 1) continue;
    const auto continues = [&](std::int64_t outer, std::int64_t inner) { return outer == inner * axis.length; };
    if (!axes.empty() && std::ranges::equal(axes.back().strides, axis.strides, continues)) {
      axes.back() = {axes.back().length * axis.length, axis.strides};
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

std::int64_t count_of(std::span<const Axis> axes) {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.length;
  return count;
}

}  // namespace

void call_entry(std::string_view name, const Entry& entry, shoal_context* context, std::span<const Array> arrays,
                std::int32_t* info, std::span<const Setting> settings) {
  shoal_batch batches[kMostOperands];
  const shoal_batch* operands[kMostOperands] = {};
  std::size_t depth = 0;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    batches[k] = first_matrix(arrays[k]);
    operands[k] = arrays[k].present ? &batches[k] : nullptr;
    depth = std::max(depth, arrays[k].depth());
  }
  if (depth <= SHOAL_MAX_BATCH_RANK) {
    for (std::size_t k = 0; k < arrays.size(); ++k)
      for (std::size_t axis = 0; axis < arrays[k].depth(); ++axis)
        add_axis(batches[k], arrays[k].shape[axis], arrays[k].stride(axis));
    return check_as(name, entry.call(context, operands, info, settings));
  }

  // The library takes the last axes, and a loop any that are left.
  const std::vector<Axis> axes = fewest_axes(arrays, depth);
  const auto inner = std::span(axes).last(std::min<std::size_t>(axes.size(), SHOAL_MAX_BATCH_RANK));
  const auto outer = std::span(axes).first(axes.size() - inner.size());
  for (std::size_t k = 0; k < arrays.size(); ++k)
    for (const Axis& axis : inner) add_axis(batches[k], axis.length, axis.strides[k]);
  for (std::int64_t part = 0; part < count_of(outer); ++part) {
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      std::int64_t offset = 0;
      for (std::size_t axis = 0; axis < outer.size(); ++axis)
        offset += part / count_of(outer.subspan(axis + 1)) % outer[axis].length * outer[axis].strides[k];
      batches[k].data = arrays[k].data + offset * arrays[k].item_bytes;
    }
    check_as(name, entry.call(context, operands, info == nullptr ? nullptr : info + part * count_of(inner), settings));
  }
}

}  // namespace shoal::python
