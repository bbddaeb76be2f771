// A block of GPU threads as a crew (common/crew.hpp).
#pragma once

#include "gpu/team.hpp"
#include "ops/eig/tuning.hpp"

namespace shoal::impl::eig {

// Its reductions take the first kPartialBytes of shared memory.
inline constexpr int kPartialBytes = kMostThreads / gpu::kWarp * sizeof(double);

struct BlockCrew {
  SHOAL_DEVICE static void for_each(int first, int last, auto f) {
    SHOAL_UNROLL_BY(1)
    for (int i = first + rank(); i < last; i += size()) f(i);
    sync();
  }
  SHOAL_DEVICE static void sync() { gpu::sync_block(); }
  SHOAL_DEVICE static bool in_crew(bool x) { return gpu::block_any(x); }
  SHOAL_DEVICE static bool in_step(bool x) { return x; }
  SHOAL_DEVICE static auto largest(auto x) { return combine(x, gpu::Larger{}); }
  SHOAL_DEVICE static auto total(auto x) { return combine(x, gpu::Plus{}); }
  SHOAL_DEVICE static int rank() { return gpu::thread_index(); }
  SHOAL_DEVICE static int size() { return gpu::block_size(); }

 private:
  template <class X>
  SHOAL_DEVICE static X combine(X x, auto op) {
    x = gpu::reduce_block(x, gpu::shared_memory<X>(), op);
    sync();
    return x;
  }
};

}  // namespace shoal::impl::eig
