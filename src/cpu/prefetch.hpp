// Transposing a group reads or writes a little of each matrix in turn, which the hardware's prefetcher does not follow.
#pragma once

#include "cpu/transfer.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// Starts to fetch a group's matrices, if they are small and lie in one piece. The group may lie past the batch's end.
inline void prefetch(const Batch& batch, Group group) {
  constexpr Index kLine = 64, kMostBytes = 64 << 10;
  const Index each = Index{batch.rows} * batch.cols * size_of(batch.dtype);
  const Index bytes = each * smaller<Index>(group.count, batch.count - group.first);
  if (!batch || !batch.dense() || bytes <= 0 || bytes > kMostBytes) return;
  const char* start =
      static_cast<const char*>(batch.data) + (batch.first + group.first) * each + batch.corner * size_of(batch.dtype);
  for (Index at = 0; at < bytes; at += kLine) {
    __builtin_prefetch(start + at, 0, 2);
    asm volatile("");  // GCC drops a function that only prefetches
  }
}

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
