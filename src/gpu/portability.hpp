// What kernels may use of the hardware. The differences between CUDA and HIP end here.
//
// A warp is always 32 consecutive threads; a wavefront of 64 holds two, which never exchange anything. Every thread of
// a warp that has not returned must reach the same shuffle, vote or sync_warp. Blocks and grids have one dimension, and
// shared memory is dynamic only.
#pragma once

#include "gpu/api.hpp"

#define SHOAL_DEVICE __device__ inline __attribute__((always_inline))
// Marks a const kernel parameter, so that taking its address makes no copy.
#ifdef __NVCC__
#define SHOAL_GRID_CONSTANT __grid_constant__
#else
#define SHOAL_GRID_CONSTANT
#endif

namespace shoal::impl::gpu {

inline constexpr int kWarp = 32;

SHOAL_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
SHOAL_DEVICE int block_size() { return static_cast<int>(blockDim.x); }
SHOAL_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % kWarp); }
SHOAL_DEVICE int warp_index() { return static_cast<int>(threadIdx.x / kWarp); }

#if defined(SHOAL_GPU_HIP) || defined(SHOAL_GPU_EMULATED)
SHOAL_DEVICE void end_block() {
#ifdef SHOAL_GPU_HIP
  __builtin_amdgcn_endpgm();
#else
  fibers::end_thread();
#endif
}
SHOAL_DEVICE Index grid_size() {
  return gridDim.y == 1 ? Index{gridDim.x} : (Index{gridDim.y} - 2) * kFoldedBlocks + Index{gridDim.x};
}
// The blocks that only pad a folded grid end here.
SHOAL_DEVICE Index block_index() {
  const Index index = Index{blockIdx.y} * kFoldedBlocks + Index{blockIdx.x};
  if (gridDim.y != 1 && (blockIdx.x >= kFoldedBlocks || index >= grid_size())) end_block();
  return index;
}
#else
SHOAL_DEVICE Index grid_size() { return gridDim.x; }
SHOAL_DEVICE Index block_index() { return blockIdx.x; }
#endif

template <class T>
SHOAL_DEVICE T* shared_memory() {
#ifdef SHOAL_GPU_EMULATED
  return static_cast<T*>(fibers::shared_memory());
#else
  extern __shared__ __align__(16) char shared[];
  return reinterpret_cast<T*>(shared);
#endif
}

SHOAL_DEVICE void sync_block() { __syncthreads(); }
// Synchronizes, too.
SHOAL_DEVICE bool block_any(bool x) { return __syncthreads_or(x) != 0; }

#if defined(SHOAL_GPU_HIP) || defined(SHOAL_GPU_EMULATED)
// Bit l is the vote of lane l.
SHOAL_DEVICE unsigned ballot(bool x) {
  return static_cast<unsigned>(__ballot(x) >> (threadIdx.x % warpSize / kWarp * kWarp));
}
template <class T>
SHOAL_DEVICE T shuffle_word(T x, int lane, int width) {
  return __shfl(x, lane & (width - 1), width);  // CUDA wraps the lane by itself, and HIP does not
}
template <class T>
SHOAL_DEVICE T shuffle_word_xor(T x, int mask) {
  return __shfl_xor(x, mask, kWarp);
}
#else
SHOAL_DEVICE unsigned ballot(bool x) { return __ballot_sync(~0U, x); }
template <class T>
SHOAL_DEVICE T shuffle_word(T x, int lane, int width) {
  return __shfl_sync(~0U, x, lane, width);
}
template <class T>
SHOAL_DEVICE T shuffle_word_xor(T x, int mask) {
  return __shfl_xor_sync(~0U, x, mask);
}
#endif

SHOAL_DEVICE void sync_warp() {
#ifdef SHOAL_GPU_HIP
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
  __syncwarp();
#endif
}

SHOAL_DEVICE bool warp_any(bool x) { return ballot(x) != 0; }

// x of the thread at `lane`, modulo `width`, within this thread's group of `width` (a power of two).
template <class T>
SHOAL_DEVICE T shuffle(T x, int lane, int width = kWarp) {
  if constexpr (kIsComplex<T>) {
    return {shuffle_word(x.re, lane, width), shuffle_word(x.im, lane, width)};
  } else {
    return shuffle_word(x, lane, width);
  }
}

template <class T>
SHOAL_DEVICE T shuffle_xor(T x, int mask) {
  if constexpr (kIsComplex<T>) {
    return {shuffle_word_xor(x.re, mask), shuffle_word_xor(x.im, mask)};
  } else {
    return shuffle_word_xor(x, mask);
  }
}

SHOAL_DEVICE unsigned warp_max(unsigned x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0U, x);
#else
  for (int step = kWarp / 2; step > 0; step /= 2) x = larger(x, shuffle_xor(x, step));
  return x;
#endif
}

}  // namespace shoal::impl::gpu
