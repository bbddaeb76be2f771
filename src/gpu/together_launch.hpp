// The host's side of together.hpp.
#pragma once

#include "gpu/api.hpp"

#ifdef SHOAL_GPU_EMULATED
#include <taking_turns.hpp>
#endif

namespace shoal::impl::gpu {

// How many blocks that each fill a multiprocessor can wait for each other: 0 where there is no cooperative launch.
int blocks_together(const Context& context);

// Zeroes the memory in which they meet, on the stream.
void clear_mail(Context& context, void* mail, Index bytes);

#ifdef SHOAL_GPU_EMULATED
bool launch_kernel_together(const std::function<void()>& kernel, Index blocks, int threads, std::size_t shared_bytes);
#else
bool launch_kernel_together(Context& context, const void* kernel, Index blocks, int threads, std::size_t shared_bytes,
                            void** arguments);
#endif

}  // namespace shoal::impl::gpu
