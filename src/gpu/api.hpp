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

inline bool is_amd() {
#if defined(SHOAL_GPU_HIP)
  return true;
#elif defined(SHOAL_GPU_EMULATED)
  return fibers::is_amd();
#else
  return false;
#endif
}

// Throws unless `result` is success.
void check(SHOAL_GPU_API(Error_t) result, const char* doing);

#if defined(SHOAL_GPU_HIP) || defined(SHOAL_GPU_EMULATED)
// On AMD a dimension of a grid holds fewer than kAmdGridThreads threads. A larger grid is folded into rows of
// kFoldedBlocks. Its last row is the partial one, and the length of that is added to the width, where kernels read it.
#ifdef SHOAL_GPU_HIP
inline constexpr Index kAmdGridThreads = Index{1} << 32;
#else
inline constexpr Index kAmdGridThreads = fibers::kAmdGridThreads;
#endif
inline constexpr unsigned kFoldedBlocks = kAmdGridThreads / 2 / 1024;
#endif

#ifdef SHOAL_GPU_EMULATED
void launch_kernel(const std::function<void()>& kernel, unsigned blocks, int threads, std::size_t shared_bytes);
#else
// Queues a kernel. `arguments` points to each of its parameters.
void launch_kernel(Context& context, const void* kernel, unsigned blocks, int threads, std::size_t shared_bytes,
                   void** arguments);
#endif

}  // namespace shoal::impl::gpu
