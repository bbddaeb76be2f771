// Several sums over a warp for little more than the shuffles of one.
#pragma once

#include "gpu/team.hpp"

namespace shoal::impl::gpu {

// Returns the sum of x[k] over kWidth lanes to the k-th group of kWidth / kCount of them. kCount is a power of two.
template <int kWidth = kWarp, class T, int kCount>
SHOAL_DEVICE T reduce_scattered(const T (&x)[kCount]) {
  if constexpr (kCount == 1) {
    return reduce_lanes<kWidth>(x[0]);
  } else {
    const bool upper = (lane_index() & kWidth / 2) != 0;
    T kept[kCount / 2];
    SHOAL_UNROLL
    for (int k = 0; k < kCount / 2; ++k) {
      const T low = x[k], high = x[k + kCount / 2];
      kept[k] = (upper ? high : low) + shuffle_xor(upper ? low : high, kWidth / 2);
    }
    return reduce_scattered<kWidth / 2>(kept);
  }
}

}  // namespace shoal::impl::gpu
