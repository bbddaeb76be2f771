#include "support/array.hpp"

#include <algorithm>
#include <cstring>

#include "shoal/testing.h"

namespace shoal::test {
namespace {

template <class F>
void with_stored_type(shoal_dtype dtype, F f) {
  if (dtype == SHOAL_INT32) return f(std::int32_t{});
  real_dtype(dtype) == SHOAL_FLOAT32 ? f(float{}) : f(double{});
}

}  // namespace

Array::Array(Context& context, shoal_dtype dtype, int count, int rows, int cols, Layout layout)
    : context_(context.get()), count_(count) {
  const std::int64_t outer = count % 2 == 0 ? 2 : 1, inner = count / outer, m = rows, n = cols;
  std::int64_t row = 1, col = m, matrix = m * n, gap = 0;
  if (layout == Layout::row_major) row = n, col = 1;
  if (layout == Layout::padded) col = m + 3, matrix = col * n + 1;
  if (layout == Layout::scattered) row = 2 * n + 1, col = -2, matrix = row * m, gap = 5, origin_ = 2 * (n - 1);
  const std::int64_t half = inner * matrix + gap;
  description = {nullptr, dtype, 0, m, n, row, col, 2, {outer, inner}, {half, matrix}};
  if (outer == 1) description = {nullptr, dtype, 0, m, n, row, col, 1, {count}, {matrix}};
  if (count * m * n == 0) return;

  size_ = byte_offset(count - 1, rows - 1, col > 0 ? cols - 1 : 0) + size_of(dtype);
  memory_ = allocate(size_);
  check(shoal_testing_copy(context_, memory_.get(), Bytes(size_, 0xff).data(), size_));
  char* base = static_cast<char*>(memory_.get());
  description.data = base + origin_ * size_of(dtype);
  if (layout != Layout::pointers) return;
  std::vector<void*> table(count);
  for (int k = 0; k < count; ++k) table[k] = base + (count - 1 - k) * matrix * size_of(dtype);
  table_ = allocate(count * sizeof(void*));
  check(shoal_testing_copy(context_, table_.get(), static_cast<void*>(table.data()), count * sizeof(void*)));
  description.data = table_.get(), description.indirect = 1;
  description.batch_strides[0] = inner, description.batch_strides[description.batch_rank - 1] = 1;
}

Array::Array(Context& context, shoal_dtype dtype, const Mats& matrices, Layout layout)
    : Array(context, dtype, int(matrices.size()), matrices.at(0).rows(), matrices.at(0).cols(), layout) {
  Bytes host(size_, 0xff);
  with_stored_type(dtype, [&]<class R>(R) {
    for (int k = 0; k < count_; ++k) {
      for (int i = 0; i < description.rows; ++i) {
        for (int j = 0; j < description.cols; ++j) {
          const R parts[] = {R(matrices[k](i, j).real()), R(matrices[k](i, j).imag())};
          std::memcpy(&host[byte_offset(k, i, j)], parts, size_of(dtype));
        }
      }
    }
  });
  check(shoal_testing_copy(context_, memory_.get(), host.data(), size_));
}

std::shared_ptr<void> Array::allocate(std::size_t bytes) const {
  void* memory = nullptr;
  check(shoal_testing_allocate(context_, bytes, &memory));
  return {memory, [context = context_](void* held) { shoal_testing_release(context, held); }};
}

std::size_t Array::byte_offset(int matrix, int row, int col) const {
  const shoal_batch& d = description;
  const std::int64_t inner = d.batch_shape[d.batch_rank - 1];
  const std::int64_t start =
      d.indirect != 0 ? (count_ - 1 - matrix) * d.rows * d.cols
                      : matrix / inner * d.batch_strides[0] + matrix % inner * d.batch_strides[d.batch_rank - 1];
  return (origin_ + start + row * d.row_stride + col * d.col_stride) * size_of(d.dtype);
}

Bytes Array::bytes() const {
  Bytes host(size_);
  check(shoal_testing_copy(context_, host.data(), memory_.get(), size_));
  return host;
}

Mats Array::get() const {
  const Bytes host = bytes();
  Mats matrices;
  with_stored_type(description.dtype, [&]<class R>(R) {
    for (int k = 0; k < count_; ++k) {
      matrices.emplace_back(int(description.rows), int(description.cols), [&](int i, int j) {
        R parts[2] = {};
        std::memcpy(parts, &host[byte_offset(k, i, j)], size_of(description.dtype));
        return Scalar(parts[0], parts[1]);
      });
    }
  });
  return matrices;
}

bool Array::gaps_untouched() const {
  Bytes host = bytes();
  for (int k = 0; k < count_; ++k)
    for (int i = 0; i < description.rows; ++i)
      for (int j = 0; j < description.cols; ++j)
        std::fill_n(&host[byte_offset(k, i, j)], size_of(description.dtype), 0xff);
  return std::ranges::all_of(host, [](unsigned char byte) { return byte == 0xff; });
}

std::vector<int> Info::get() const {
  std::vector<int> codes;
  for (const Mat& code : array_.get()) codes.push_back(int(code(0).real()));
  return codes;
}

}  // namespace shoal::test
