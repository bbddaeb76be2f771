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

  // The best of a warp. The bits of lengths are ordered as the lengths are, so this is a maximum for each word.
  SHOAL_DEVICE Candidate among_lanes() const {
    using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
    const Bits own = length < 0 ? 0 : bits_as<Bits>(length) + 1;
    Bits longest = gpu::warp_max(unsigned(own >> (8 * sizeof(R) - 32)));
    if constexpr (sizeof(R) == 8) longest = longest << 32 | gpu::warp_max(own >> 32 == longest ? unsigned(own) : 0);
    const unsigned first = gpu::warp_max(own == longest ? ~unsigned(position) : 0);
    return {longest == 0 ? R(-1) : bits_as<R>(longest - 1), int(~first)};
  }

  // The best of a block, from that of each warp. `partial` is as for gpu::reduce_block.
  SHOAL_DEVICE Candidate among_warps(Candidate* partial) const {
    if (gpu::lane_index() == 0) partial[gpu::warp_index()] = *this;
    gpu::sync_block();
    const bool present = gpu::lane_index() < gpu::block_size() / gpu::kWarp;
    return (present ? partial[gpu::lane_index()] : Candidate{-1, 0}).among_lanes();
  }
};

}  // namespace shoal::impl
