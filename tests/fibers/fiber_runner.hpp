// Runs a GPU kernel's own source on the CPU, with one fiber for each thread and host memory as the card's.
// It checks logic, not the memory model. Shared memory has its exact size and starts as NaN, and threads take turns in
// alternating order, so that a missing barrier shows.
//
// With SHOAL_EMULATE=amd in the environment the card has wavefronts of 64 and 64 KB of shared memory; otherwise it has
// warps of 32 and 227 KB.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier): these stand in for the CUDA names.
#define __global__
#define __device__
#define __launch_bounds__(...)

struct FiberIndex {
  unsigned x;
};
extern FiberIndex threadIdx, blockIdx, blockDim, gridDim;
extern const unsigned warpSize;

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation, cudaErrorInvalidConfiguration, cudaErrorDeadlock };

namespace fibers {

cudaError_t launch(unsigned blocks, int threads, std::size_t shared_bytes, const std::function<void()>& kernel);
void* shared_memory();
int shared_limit();
std::uint64_t exchange(std::uint64_t word, unsigned from_thread);

template <class T>
T exchange_value(T x, unsigned from_thread) {
  std::uint64_t word = 0;
  std::memcpy(&word, &x, sizeof x);
  word = exchange(word, from_thread);
  std::memcpy(&x, &word, sizeof x);
  return x;
}

}  // namespace fibers

int __syncthreads_or(int x);
inline void __syncthreads() { __syncthreads_or(0); }
// The half of a wavefront that does not vote reads as all ones, so that code which looks at it goes wrong.
std::uint64_t __ballot(int x);
inline void __syncwarp() { __ballot(0); }
template <class T>
T __shfl(T x, int lane, int width) {
  return fibers::exchange_value(x, (threadIdx.x & -width) | (lane & (width - 1)));
}
template <class T>
T __shfl_xor(T x, int mask, int /*width*/) {
  return fibers::exchange_value(x, threadIdx.x ^ mask);
}
// NOLINTEND(bugprone-reserved-identifier)

// ---- As much of the runtime as src/gpu/runtime.cpp calls. Work is done by the time a launch returns. ----

using cudaStream_t = void*;
using cudaMemPool_t = void*;
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount, cudaDevAttrMaxSharedMemoryPerBlockOptin };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone };
enum { cudaMemcpyDefault, cudaMemAllocationTypePinned, cudaMemLocationTypeDevice, cudaMemPoolAttrReleaseThreshold };
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};

inline constexpr auto kSucceed = [](auto... /*ignored*/) { return cudaSuccess; };
inline constexpr auto cudaGetLastError = kSucceed, cudaSetDevice = kSucceed, cudaGetDevice = kSucceed,
                      cudaStreamIsCapturing = kSucceed, cudaStreamSynchronize = kSucceed, cudaMemPoolCreate = kSucceed,
                      cudaMemPoolDestroy = kSucceed, cudaMemPoolSetAttribute = kSucceed;

inline const char* cudaGetErrorString(cudaError_t error) {
  constexpr const char* kTexts[] = {"no error", "out of memory", "too many threads or too much shared memory",
                                    "threads wait at different barriers"};
  return kTexts[error];
}
inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute == cudaDevAttrMultiProcessorCount ? 2 : fibers::shared_limit();
  return cudaSuccess;
}
inline constexpr auto cudaMalloc = [](void** memory, std::size_t bytes, auto... /*ignored*/) {
  *memory = std::malloc(bytes);
  return *memory == nullptr && bytes != 0 ? cudaErrorMemoryAllocation : cudaSuccess;
};
inline constexpr auto cudaMallocAsync = cudaMalloc, cudaMallocFromPoolAsync = cudaMalloc;
inline constexpr auto cudaFree = [](void* memory, auto... /*ignored*/) {
  std::free(memory);
  return cudaSuccess;
};
inline constexpr auto cudaFreeAsync = cudaFree;
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int /*kind*/,
                                   cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
