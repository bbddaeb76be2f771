// Runs a lane kernel over a batch: a group of matrices at a time, with threads across the groups.
#pragma once

#include "cpu/threads.hpp"
#include "cpu/transfer.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// A row length for working matrices. It is odd, so that rows fall into different cache sets.
SHOAL_INLINE constexpr int padded(int cols) { return cols | 1; }

// Calls kernel(group, work), where `work` has room for `elements` of E. `flops` is roughly what one matrix takes.
template <class E, class Kernel>
void for_each_group(Context& context, Index count, Index elements, double flops, Kernel kernel) {
  constexpr int kCount = kLanes<E>;
  const double group_flops = flops * double{sizeof(Real<E>)} / (kIsa == Isa::scalar ? sizeof(Real<E>) : kRegisterBytes);
  parallel_for(
      context, ceil_div(count, kCount), elements * Index{sizeof(E)}, group_flops, [&](Index group, std::byte* work) {
        const Index first = group * kCount;
        kernel(Group{first, static_cast<int>(smaller<Index>(count - first, kCount))}, reinterpret_cast<E*>(work));
      });
}

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
