// Fits a launch to the limits of the card.
#include "gpu/api.hpp"

namespace shoal::impl::gpu {

#if defined(SHOAL_GPU_HIP) || defined(SHOAL_GPU_EMULATED)
namespace {

// The inverse of grid_size() in portability.hpp.
template <class Shape>
Shape folded(unsigned blocks, int threads) {
  if (!is_amd() || Index{blocks} * threads < kAmdGridThreads) return {blocks, 1};
  return {kFoldedBlocks + blocks % kFoldedBlocks, blocks / kFoldedBlocks + 1};
}

}  // namespace
#endif

#if defined(SHOAL_GPU_EMULATED)
void launch_kernel(const std::function<void()>& kernel, unsigned blocks, int threads, std::size_t shared_bytes) {
  check(fibers::launch(folded<FiberIndex>(blocks, threads), threads, shared_bytes, kernel), "starting a kernel");
}
#else
void launch_kernel(Context& context, const void* kernel, unsigned blocks, int threads, std::size_t shared_bytes,
                   void** arguments) {
#ifdef SHOAL_GPU_HIP
  const dim3 grid = folded<dim3>(blocks, threads);
#else
  const dim3 grid(blocks);
  // Always the same limit, so that threads that launch one kernel for different sizes cannot lower it for one another.
  constexpr std::size_t kDefaultLimit = 48 << 10;
  if (shared_bytes > kDefaultLimit)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(context.device->shared_bytes)),
          "reserving shared memory");
#endif
  check(SHOAL_GPU_API(LaunchKernel)(kernel, grid, dim3(threads), arguments, shared_bytes, Stream(context.stream)),
        "starting a kernel");
}
#endif

}  // namespace shoal::impl::gpu
