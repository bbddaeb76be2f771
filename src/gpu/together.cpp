#include "gpu/together_launch.hpp"

#include "gpu/result.hpp"

#if !defined(SHOAL_GPU_EMULATED) && !defined(SHOAL_GPU_HIP)
#include <cuda.h>
#include <dlfcn.h>
#endif

namespace shoal::impl::gpu {

void clear_mail(Context& context, void* mail, Index bytes) {
  if (!context.querying) check(SHOAL_GPU_API(MemsetAsync)(mail, 0, bytes, Stream(context.stream)), "clearing memory");
}

#if defined(SHOAL_GPU_EMULATED)

int blocks_together(const Context& /*context*/) { return fibers::kResidentBlocks; }

bool launch_kernel_together(const std::function<void()>& kernel, Index blocks, int threads, std::size_t shared_bytes) {
  if (blocks > fibers::blocks_granted()) return false;
  check(fibers::launch_together(unsigned(blocks), threads, shared_bytes, kernel), "starting a kernel");
  return true;
}

#elif defined(SHOAL_GPU_HIP)

// HIP's cooperative launches have not been tried on a card.
int blocks_together(const Context& /*context*/) { return 0; }

bool launch_kernel_together(Context& /*context*/, const void* /*kernel*/, Index /*blocks*/, int /*threads*/,
                            std::size_t /*shared_bytes*/, void** /*arguments*/) {
  return false;
}

#else

namespace {

// A stream of a green context has only some of the card's multiprocessors. Drivers before CUDA 12.4 have no such thing.
int multiprocessors_of_stream(const Context& context) {
#if CUDA_VERSION >= 12040
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  static const auto context_of = reinterpret_cast<decltype(&cuStreamGetGreenCtx)>(dlsym(driver, "cuStreamGetGreenCtx"));
  static const auto resource_of =
      reinterpret_cast<decltype(&cuGreenCtxGetDevResource)>(dlsym(driver, "cuGreenCtxGetDevResource"));
  CUgreenCtx green = nullptr;
  if (context_of != nullptr && context_of(CUstream(context.stream), &green) == CUDA_SUCCESS && green != nullptr) {
    CUdevResource resource = {};
    return resource_of(green, &resource, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS ? int(resource.sm.smCount) : 0;
  }
#endif
  return context.device->multiprocessors;
}

}  // namespace

int blocks_together(const Context& context) {
  int can = 0;
  check(cudaDeviceGetAttribute(&can, cudaDevAttrCooperativeLaunch, context.device->ordinal), "asking about the GPU");
  return can != 0 ? multiprocessors_of_stream(context) : 0;
}

bool launch_kernel_together(Context& context, const void* kernel, Index blocks, int threads, std::size_t shared_bytes,
                            void** arguments) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(context.device->shared_bytes)),
        "reserving shared memory");
  const cudaError_t result = cudaLaunchCooperativeKernel(kernel, dim3(unsigned(blocks)), dim3(threads), arguments,
                                                         shared_bytes, Stream(context.stream));
  if (result == cudaErrorCooperativeLaunchTooLarge) return succeeded(result);
  check(result, "starting a kernel");
  return true;
}

#endif

}  // namespace shoal::impl::gpu
