// The range check of pivots, sizes and other indices that a caller supplies.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

struct IndexRange {
  int least, most;
  bool either_sign = false;  // -most ... -least are allowed too, as for the 2 x 2 pivots of LDL

  SHOAL_INLINE bool contains(std::int32_t index) const {
    return (index >= least && index <= most) || (either_sign && index >= -most && index <= -least);
  }
};

// Throws unless every entry of the int32 vectors `indices` is in `range`. It does nothing during a scratch query, or on
// a GPU, where the kernel that reads an index checks it and reports SHOAL_INFO_BAD_INDEX.
void check_indices(const Context& context, const Batch& indices, const char* name, IndexRange range);

}  // namespace shoal::impl
