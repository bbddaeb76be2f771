// The search for a pivot: the largest of a team's sizes, and which thread has it.
#pragma once

#include "gpu/team.hpp"

namespace shoal::impl::gpu {

// Among equal sizes the larger tag wins, and NaN may. What is no candidate has zeros.
template <class R>
struct alignas(2 * sizeof(R)) Candidate {
  R size;
  unsigned tag;

  SHOAL_DEVICE Candidate only_if(bool contends) const { return {contends ? size : 0, contends ? tag : 0}; }
};

template <int kWidth>
SHOAL_DEVICE unsigned largest_in_lanes(unsigned x) {
  return kWidth < kWarp ? reduce_lanes<smaller(kWidth, kWarp)>(x, Larger{}) : warp_max(x);
}
// Sizes are not negative, so they are ordered as their bits are.
template <int kWidth>
SHOAL_DEVICE float largest_in_lanes(float x) {
  return bits_as<float>(largest_in_lanes<kWidth>(bits_as<unsigned>(x)));
}
template <int kWidth>
SHOAL_DEVICE double largest_in_lanes(double x) {
  const auto bits = bits_as<std::uint64_t>(x);
  const unsigned high = largest_in_lanes<kWidth>(unsigned(bits >> 32));
  return bits_as<double>(std::uint64_t{high} << 32 | largest_in_lanes<kWidth>(bits >> 32 == high ? unsigned(bits) : 0));
}
template <int kWidth, class R, int kCount>
SHOAL_DEVICE Candidate<R> largest_in_lanes(const Candidate<R> (&own)[kCount]) {
  Candidate<R> best = {own[0].size, 0};
  SHOAL_UNROLL
  for (int k = 1; k < kCount; ++k) best.size = larger(best.size, own[k].size);
  best.size = largest_in_lanes<kWidth>(best.size);
  SHOAL_UNROLL
  for (int k = 0; k < kCount; ++k) best.tag = larger(best.tag, own[k].size < best.size ? 0 : own[k].tag);
  return {best.size, largest_in_lanes<kWidth>(best.tag)};
}
template <int kWidth, class R>
SHOAL_DEVICE Candidate<R> largest_in_lanes(Candidate<R> x) {
  const Candidate<R> own[] = {x};
  return largest_in_lanes<kWidth>(own);
}

// Of an unsigned, a size or Candidates, over a Team<kSize>. If that is several warps, it synchronizes, and `partial` is
// as for reduce_block.
template <int kSize, class Own, class X>
SHOAL_DEVICE X largest_in_team(const Own& own, X* partial, int warps = Team<kSize>::kWarps) {
  const X x = largest_in_lanes<kSize>(own);
  if constexpr (kSize <= kWarp) return x;
  if (lane_index() == 0) partial[warp_index()] = x;
  sync_block();
  return largest_in_lanes<kWarp>(partial[smaller(lane_index(), warps - 1)]);
}

}  // namespace shoal::impl::gpu
