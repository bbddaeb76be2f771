// An entry of the C ABI on arrays with any number of axes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "entry.hpp"

namespace shoal::python {

// A view of somebody else's array, shape and strides.
struct Array {
  bool present = false;
  char* data = nullptr;
  shoal_dtype dtype = 0;
  std::int64_t item_bytes = 0;
  std::span<const std::int64_t> shape;
  const std::int64_t* strides = nullptr;
  std::int64_t unit = 1;  // the stride of one element
  std::size_t core = 0;   // this many last axes are those of a matrix, a vector or a number

  std::size_t depth() const { return shape.size() - core; }
  std::int64_t stride(std::size_t axis) const { return strides[axis] / unit; }
  std::int64_t rows() const { return core > 0 ? shape[depth()] : 1; }
  std::int64_t cols() const { return core > 1 ? shape.back() : 1; }
};

// `arrays` are the entry's operands, whose batch axes broadcast. Throws errors as those of the Python function `name`.
void call_entry(std::string_view name, const Entry& entry, shoal_context* context, std::span<const Array> arrays,
                std::int32_t* info, std::span<const Setting> settings);

}  // namespace shoal::python
