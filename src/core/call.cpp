#include "core/call.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <string>

#include "core/overlap.hpp"

namespace shoal::impl {
namespace {

constexpr Index kMostRows = 1 << 30;
constexpr Index kMostBytes =
    Index{1} << 58;  // leaves room to add several extents, or to multiply one by a small factor

struct Shape {
  Index rank = 0;
  Index lengths[SHOAL_MAX_BATCH_RANK] = {};  // the last axis first
};

std::string batch_shape_text(const Index* lengths, Index rank, Index step) {
  std::string text = "(";
  for (Index axis = 0; axis < rank; ++axis) text += (axis == 0 ? "" : ", ") + std::to_string(lengths[axis * step]);
  return text + ")";
}

[[noreturn]] void fail_to_broadcast(const Argument& argument, const Shape& shape) {
  const shoal_batch& d = *argument.description;
  fail(SHOAL_INVALID_VALUE, "%s must %s batch shape %s, got %s", argument.name,
       argument.written ? "have" : "broadcast to",
       batch_shape_text(shape.lengths + std::max<Index>(shape.rank - 1, 0), shape.rank, -1).c_str(),
       batch_shape_text(d.batch_shape, d.batch_rank, 1).c_str());
}

Index checked_product(Index a, Index b, const char* name) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kMostBytes || product < -kMostBytes)
    fail(SHOAL_INVALID_VALUE, "the size of %s in bytes overflows", name);
  return product;
}

bool is_empty(const shoal_batch& d) {
  return d.rows == 0 || d.cols == 0 || std::count(d.batch_shape, d.batch_shape + d.batch_rank, 0) != 0;
}

void check_place(const Context& context, const void* memory, Index alignment, const char* name) {
  if (context.querying) return;
  if (memory == nullptr) fail(SHOAL_INVALID_VALUE, "the data of %s must not be null", name);
  if ((reinterpret_cast<std::uintptr_t>(memory) & (alignment - 1)) != 0)
    fail(SHOAL_INVALID_VALUE, "%s must be aligned to %" PRId64 " bytes, got address %p", name, alignment, memory);
  const Locator locate = locator();
  const int found = locate != nullptr ? locate(memory) : kAnywhere;
  const int expected = context.on_gpu() ? context.device->ordinal : kOnHost;
  const auto text = [](int place) { return place == kOnHost ? "the host" : "GPU " + std::to_string(place); };
  // What a graph allocates is not mapped during its capture, and so looks like the host's memory.
  if (found == kOnHost && context.on_gpu() && context.device->is_capturing(context.stream)) return;
  if (found != kAnywhere && found != expected)
    fail(SHOAL_INVALID_VALUE, "%s must be in the memory of %s, got memory of %s", name, text(expected).c_str(),
         text(found).c_str());
}

void check_description(const Context& context, const shoal_batch& d, const char* name) {
  if (!is_floating(d.dtype) && d.dtype != SHOAL_INT32)
    fail(SHOAL_INVALID_TYPE, "%s must have one of the SHOAL_ element types, got %d", name, d.dtype);
  if (d.batch_rank < 0 || d.batch_rank > SHOAL_MAX_BATCH_RANK)
    fail(SHOAL_INVALID_VALUE, "%s must have 0 to 8 batch axes, got %" PRId64, name, d.batch_rank);
  if (d.rows < 0 || d.cols < 0 || d.rows > kMostRows || d.cols > kMostRows)
    fail(SHOAL_INVALID_VALUE, "%s must have 0 to 2^30 rows and columns, got %" PRId64 " x %" PRId64, name, d.rows,
         d.cols);
  for (Index axis = 0; axis < d.batch_rank; ++axis)
    if (d.batch_shape[axis] < 0)
      fail(SHOAL_INVALID_VALUE, "the batch shape of %s must not be negative, got %" PRId64, name, d.batch_shape[axis]);
  if (is_empty(d)) return;
  Index bytes = size_of(d.dtype);
  const auto add_axis = [&](Index length, Index stride) {
    bytes = checked_product(bytes, length, name);
    checked_product(checked_product(length - 1, stride, name), size_of(d.dtype), name);
  };
  add_axis(d.rows, d.row_stride), add_axis(d.cols, d.col_stride);
  for (Index axis = 0; axis < d.batch_rank; ++axis) add_axis(d.batch_shape[axis], d.batch_strides[axis]);
  const Index part_bytes = is_complex(d.dtype) ? size_of(d.dtype) / 2 : size_of(d.dtype);
  check_place(context, d.data, d.indirect != 0 ? Index{sizeof(void*)} : part_bytes, name);
}

void widen_shape(Shape& shape, const Argument& argument) {
  const shoal_batch& d = *argument.description;
  for (Index k = 0; k < std::min(d.batch_rank, shape.rank); ++k) {
    const Index length = d.batch_shape[d.batch_rank - 1 - k];
    if (length != 1 && shape.lengths[k] != 1 && length != shape.lengths[k]) fail_to_broadcast(argument, shape);
  }
  for (Index k = 0; k < d.batch_rank; ++k)
    if (k >= shape.rank || shape.lengths[k] == 1) shape.lengths[k] = d.batch_shape[d.batch_rank - 1 - k];
  shape.rank = std::max(shape.rank, d.batch_rank);
}

// Broadcasts to `shape`, dropping axes of length 1 and merging those that continue one another.
void bind(Operand& operand, const Argument& argument, const Shape& shape, Index count) {
  const shoal_batch& d = *argument.description;
  operand.data = d.data, operand.dtype = d.dtype, operand.indirect = d.indirect != 0, operand.count = count;
  operand.rows = static_cast<int>(d.rows), operand.cols = static_cast<int>(d.cols);
  // The stride of an axis that is never stepped along is arbitrary; give it the value of a dense layout.
  const bool empty = is_empty(d);
  operand.row_stride = d.rows > 1 && !empty ? d.row_stride : d.cols;
  operand.col_stride = d.cols > 1 && !empty ? d.col_stride : 1;
  operand.shape[0] = count, operand.strides[0] = d.rows * d.cols;
  int rank = 0;
  for (Index k = shape.rank - 1; k >= 0; --k) {
    const Index length = shape.lengths[k], axis = d.batch_rank - 1 - k;
    const bool repeated = axis < 0 || d.batch_shape[axis] != length;
    if (length == 1) continue;
    if (repeated && argument.written) fail_to_broadcast(argument, shape);
    const Index stride = repeated || empty ? 0 : d.batch_strides[axis];
    if (rank > 0 && operand.strides[rank - 1] == stride * length) {
      operand.shape[rank - 1] *= length, operand.strides[rank - 1] = stride;
    } else {
      operand.shape[rank] = length, operand.strides[rank++] = stride;
    }
  }
  operand.rank = std::max(rank, 1);
  if (empty) operand.indirect = false;
}

void check_overlaps(std::span<const Argument> arguments, const Operand* operands, const Batch& info) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Operand& a = operands[i];
    if (!a) continue;
    if (overlap(a, info)) fail(SHOAL_INVALID_VALUE, "info must not overlap %s", a.name);
    if (!arguments[i].written) continue;
    if (overlaps_itself(a)) fail(SHOAL_INVALID_VALUE, "the strides of output %s make its elements overlap", a.name);
    for (std::size_t j = 0; j < i; ++j) {
      const Operand& b = operands[j];
      if (b && (arguments[j].written || !same_elements(a, b)) && overlap(a, b))
        fail(SHOAL_INVALID_VALUE,
             "%s overlaps %s; an output may only share memory with an input of the same description", a.name, b.name);
    }
  }
}

}  // namespace

void bind_arguments(Context& context, std::span<const Argument> arguments, const std::int32_t* info, InfoIs need,
                    Operand* operands) {
  context.trace.path.clear(), context.trace.kernels.clear();
  Shape shape;
  for (const Argument& argument : arguments) {
    if (argument.description == nullptr && argument.may_be_null) continue;
    check_description(context, required(argument.description, argument.name), argument.name);
    widen_shape(shape, argument);
  }
  Index count = 1;
  for (Index k = 0; k < shape.rank; ++k) count = checked_product(count, shape.lengths[k], "the batch");
  const Index codes = info == nullptr && need == InfoIs::optional ? 0 : count;
  if (codes != 0) check_place(context, info, sizeof *info, "info");
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    operands[i].name = arguments[i].name;
    if (arguments[i].description != nullptr) bind(operands[i], arguments[i], shape, count);
  }
  if (!context.querying)
    check_overlaps(arguments, operands, dense_batch(const_cast<std::int32_t*>(info), SHOAL_INT32, codes, 1, 1));
}

void Operand::expect_floating() const {
  if (*this && !is_floating(dtype))
    fail(SHOAL_INVALID_TYPE, "%s must be float32, float64, complex64 or complex128, got %s", name, name_of(dtype));
}

void Operand::expect_square() const {
  expect_floating();
  if (rows != cols) fail(SHOAL_INVALID_VALUE, "%s must be square, got %d x %d", name, rows, cols);
}

void Operand::expect(shoal_dtype type, int height, int width) const {
  if (!*this) return;
  if (dtype != type) fail(SHOAL_INVALID_TYPE, "%s must be %s, got %s", name, name_of(type), name_of(dtype));
  if (rows != height || cols != width)
    fail(SHOAL_INVALID_VALUE, "%s must be %d x %d, got %d x %d", name, height, width, rows, cols);
}

void copy_options(const void* given, void* known, std::size_t known_size) {
  constexpr std::size_t kLargestOptions = 1024;
  std::size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  if (size < sizeof size || size > kLargestOptions)
    fail(SHOAL_INVALID_VALUE, "options.struct_size must be the size of the struct (%zu), got %zu", known_size, size);
  const auto* bytes = static_cast<const unsigned char*>(given);
  if (size > known_size && std::any_of(bytes + known_size, bytes + size, [](unsigned char b) { return b != 0; }))
    fail(SHOAL_UNSUPPORTED, "options sets a field that Shoal %s does not have", shoal_version());
  std::memcpy(known, given, std::min(size, known_size));
}

bool widens(std::int32_t precision, shoal_dtype dtype) {
  if (precision != SHOAL_PRECISION_INPUT && precision != SHOAL_PRECISION_DOUBLE)
    fail(SHOAL_INVALID_VALUE, "precision must be SHOAL_PRECISION_INPUT or _DOUBLE, got %d", precision);
  return precision == SHOAL_PRECISION_DOUBLE && is_single(dtype);
}

Iteration read_iteration(Iteration given, std::int32_t direct_method, bool needs_jacobi) {
  const char* direct = direct_method == SHOAL_METHOD_TRIDIAGONAL ? "tridiagonal" : "bidiagonal";
  if (given.method != SHOAL_METHOD_AUTO && given.method != SHOAL_METHOD_JACOBI && given.method != direct_method)
    fail(SHOAL_INVALID_VALUE, "method must be auto, jacobi or %s, got %d", direct, given.method);
  if (!(given.tol >= 0) || !is_finite(given.tol))
    fail(SHOAL_INVALID_VALUE, "tol must be finite and not negative, got %g", given.tol);
  if (given.max_sweeps < 0) fail(SHOAL_INVALID_VALUE, "max_sweeps must not be negative, got %d", given.max_sweeps);
  if (given.tol == 0 && given.max_sweeps == 0 && !needs_jacobi) return given;
  if (given.method == direct_method)
    fail(SHOAL_INVALID_VALUE, "%s needs method jacobi, got method %s",
         given.tol != 0 ? "tol" : (needs_jacobi ? "unsorted output" : "max_sweeps"), direct);
  given.method = SHOAL_METHOD_JACOBI;
  return given;
}

}  // namespace shoal::impl
