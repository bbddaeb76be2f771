// Lets the caller cancel in the middle of one large matrix.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// Inside cpu::parallel_for, polls the caller and unwinds the item if the call is cancelled. Elsewhere it does nothing.
__attribute__((cold)) void leave_if_cancelled();

// For a kernel's outer loop, one turn of which touches about `elements`.
SHOAL_INLINE void checkpoint([[maybe_unused]] Index elements) {
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
  constexpr Index kWorthReadingTheClock = 1 << 14;
  if (elements >= kWorthReadingTheClock) leave_if_cancelled();
#endif
}

}  // namespace shoal::impl
