#include "ops/common/pivots.hpp"

#include <cinttypes>

namespace shoal::impl {

void check_indices(const Context& context, const Batch& indices, const char* name, IndexRange range) {
  if (context.on_gpu() || context.querying || indices.count == 0 || indices.rows == 0) return;
  const Batch own = indices.distinct();
  for (Index m = 0; m < own.count; ++m) {
    const Matrix<std::int32_t> vector = own.matrix<std::int32_t>(m);
    for (int i = 0; i < own.rows; ++i) {
      if (range.contains(vector(i, 0))) continue;
      fail(SHOAL_INVALID_VALUE, "%s must be from %d to %d%s, got %d at flat index %" PRId64, name, range.least,
           range.most, range.either_sign ? " in absolute value" : "", vector(i, 0), m * own.rows + i);
    }
  }
}

}  // namespace shoal::impl
