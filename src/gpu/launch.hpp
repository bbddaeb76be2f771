// Starts kernels on the context's stream.
#pragma once

#include <cinttypes>

#include "gpu/portability.hpp"

namespace shoal::impl::gpu {

struct Grid {
  Index blocks;
  int threads;
  std::size_t shared_bytes = 0;

  bool fits(const Context& context) const { return shared_bytes <= context.device->shared_bytes; }
};

// Does nothing for an empty grid, or during a scratch query.
template <class... Parameters>
void launch(Context& context, void (*kernel)(Parameters...), Grid grid, std::type_identity_t<Parameters>... arguments) {
  if (grid.blocks > std::numeric_limits<std::int32_t>::max())
    fail(SHOAL_INVALID_VALUE, "the batch needs %" PRId64 " thread blocks, and a GPU takes 2^31 - 1", grid.blocks);
  if (grid.blocks == 0) return;
  if (context.querying) return context.trace.kernels.push_back(reinterpret_cast<const void*>(kernel));
  const auto blocks = static_cast<unsigned>(grid.blocks);
#ifdef SHOAL_GPU_EMULATED
  launch_kernel([&] { kernel(arguments...); }, blocks, grid.threads, grid.shared_bytes);
#else
  void* pointers[] = {&arguments...};
  launch_kernel(context, reinterpret_cast<const void*>(kernel), blocks, grid.threads, grid.shared_bytes, pointers);
#endif
}

}  // namespace shoal::impl::gpu
