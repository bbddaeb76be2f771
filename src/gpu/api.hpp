// The host side of CUDA, of HIP, or of the tests' stand-in for them, under one spelling.
#pragma once

#include "core/context.hpp"

#if defined(SHOAL_GPU_HIP)
#include <hip/hip_runtime.h>
#define SHOAL_GPU_API(name) hip##name
#elif defined(SHOAL_GPU_EMULATED)
#include <fiber_runner.hpp>
#define SHOAL_GPU_API(name) cuda##name
#else
#include <cuda_runtime.h>
#define SHOAL_GPU_API(name) cuda##name
#endif

namespace shoal::impl::gpu {

using Stream = SHOAL_GPU_API(Stream_t);

// Throws unless `result` is success.
void check(SHOAL_GPU_API(Error_t) result, const char* doing);

// Queues a kernel. `arguments` points to each of its parameters.
void launch_kernel(Context& context, const void* kernel, unsigned blocks, int threads, std::size_t shared_bytes,
                   void** arguments);

}  // namespace shoal::impl::gpu
