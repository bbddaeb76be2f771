// The choice of a pivot among GPU threads.
#pragma once

#include "gpu/team.hpp"

namespace shoal::impl {

// A column, by the length of its remainder and its position. The first of the longest wins, as in LAPACK.
template <class R>
struct Candidate {
  R length;  // -1 for none; NaN must not come here
  int position;

  SHOAL_DEVICE void consider(const Candidate& other) {
    if (other.length > length || (other.length == length && other.position < position)) *this = other;
  }

  // The best of each group of `width` lanes, of which each `step` have the same.
  SHOAL_DEVICE Candidate among_lanes(int width, int step = 1) const {
    if constexpr (sizeof(R) == 4) {
      if (width == gpu::kWarp) {
        const unsigned own = bits_as<unsigned>(length) ^ 1U << 31, longest = gpu::warp_max(length < 0 ? 0 : own);
        const unsigned first = gpu::warp_max(own == longest ? ~unsigned(position) : 0);
        return {longest == 0 ? R(-1) : bits_as<R>(longest ^ 1U << 31), int(~first)};
      }
    }
    Candidate best = *this;
    for (; step < width; step *= 2)
      best.consider({gpu::shuffle_xor(best.length, step), gpu::shuffle_xor(best.position, step)});
    return best;
  }

  // The best of a block, from that of each warp. `partial` is as for gpu::reduce_block.
  SHOAL_DEVICE Candidate among_warps(Candidate* partial) const {
    if (gpu::lane_index() == 0) partial[gpu::warp_index()] = *this;
    gpu::sync_block();
    const bool present = gpu::lane_index() < gpu::block_size() / gpu::kWarp;
    return (present ? partial[gpu::lane_index()] : Candidate{-1, 0}).among_lanes(gpu::kWarp);
  }
};

}  // namespace shoal::impl
