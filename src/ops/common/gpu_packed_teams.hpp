// Sizes the blocks of the eigensolvers' kernels.
#pragma once

#include "gpu/launch.hpp"
#include "ops/common/eigenproblem.hpp"

namespace shoal::impl {

// Teams of any size, side by side in a block. They straddle its warps, so the whole block keeps in step.
struct PackedTeams {
  int size, bytes, per_block = 1;  // the threads and the shared memory of one

  // Takes the smallest block that is nearly full, of at most `most_threads` unless one team has more.
  PackedTeams(const Context& context, int threads, int shared_bytes, int most_threads)
      : size(threads), bytes(round_up(shared_bytes, 16) | 16) {
    double best = 0;
    for (int block = 2 * gpu::kWarp; block <= most_threads; block += gpu::kWarp) {
      const int teams = smaller(block / size, int(context.device->shared_bytes / 3 / bytes));
      if (const double fill = double(teams * size) / block; fill > best * 1.08) best = fill, per_block = teams;
    }
  }
  gpu::Grid grid(Index count) const {
    return {ceil_div(count, per_block), round_up(per_block * size, gpu::kWarp), std::size_t(per_block) * bytes};
  }

  template <class X>
  struct Member {
    Index m;   // within the batch, even where there is no matrix
    int n;     // 0 where there is none. Such a thread must not write to `memory`.
    int rank;  // in the team
    X* memory;
  };
  template <class X>
  SHOAL_DEVICE Member<X> member(const Eigenproblem& p) const {
    const int team = int(unsigned(gpu::thread_index()) / size), own = smaller(team, per_block - 1);
    const Index m = gpu::block_index() * per_block + own;
    return {smaller(m, p.a.count - 1), team == own ? p.order(m) : 0, gpu::thread_index() - team * size,
            reinterpret_cast<X*>(gpu::shared_memory<char>() + own * bytes)};
  }
};

// For __launch_bounds__: the blocks that a multiprocessor holds if a thread takes about so many registers.
constexpr int blocks_with(int registers, int threads) {
  return larger(larger(512 / round_up(registers, 8), 2) * 4 * gpu::kWarp / threads, 1);
}

}  // namespace shoal::impl
