// Whether batches share memory. Views that interleave without touching, such as two blocks of one matrix, do not.
// Where a bounded search cannot tell, and for matrices behind different arrays of pointers, the answer is no.
#pragma once

#include "core/batch.hpp"

namespace shoal::impl {

bool overlap(const Batch& a, const Batch& b);
bool overlaps_itself(const Batch& a);
// Whether the two are the same view, as when an operation works in place.
bool same_elements(const Batch& a, const Batch& b);

}  // namespace shoal::impl
