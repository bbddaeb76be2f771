// Copies from global to shared memory that pass through no register, so that a thread can have many under way. Cards
// without them copy at once.
#pragma once

#include "gpu/portability.hpp"

namespace shoal::impl::gpu {

// `to` must be aligned to the whole element.
template <class T>
SHOAL_DEVICE void start_copy(T* to, const T* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (kIsComplex<T>) {
    if (reinterpret_cast<std::uintptr_t>(from) % sizeof(T) != 0)
      return start_copy(&to->re, &from->re), start_copy(&to->im, &from->im);
  }
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(sizeof(T)) : "memory");
#else
  *to = *from;
#endif
}

// Waits for the copies of the whole block.
SHOAL_DEVICE void finish_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  sync_block();
}

}  // namespace shoal::impl::gpu
