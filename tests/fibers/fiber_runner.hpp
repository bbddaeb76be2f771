// Runs a GPU kernel's own source on the CPU, with one fiber for each thread and host memory as the card's.
// It checks logic, not the memory model. Shared memory has its exact size and starts as NaN, and threads take turns in
// alternating order, so that a missing barrier shows.
//
// The card has warps of 32 and 227 KB of shared memory. SHOAL_EMULATE in the environment names another:
// - amd has wavefronts of 64, shuffles that do not wrap their lane, a limit on the threads in a dimension of the grid,
//   and 64 KB of shared memory, of which a kernel's static part takes 256 bytes;
// - virtual has no stream-ordered memory pools.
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
  unsigned x, y;
};
extern FiberIndex threadIdx, blockIdx, blockDim, gridDim;
extern const unsigned warpSize;

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorDeadlock,
  cudaErrorNotSupported
};

namespace fibers {

// A real card's is 2^32, which no test could reach.
inline constexpr unsigned kAmdGridThreads = 1 << 13;

bool is_amd();
bool has_pools();
cudaError_t launch(FiberIndex blocks, int threads, std::size_t shared_bytes, const std::function<void()>& kernel);
[[noreturn]] void end_thread();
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
  return fibers::exchange_value(x, (threadIdx.x & -width) + (warpSize == 64 ? lane : lane & (width - 1)));
}
template <class T>
T __shfl_xor(T x, int mask, int /*width*/) {
  return fibers::exchange_value(x, threadIdx.x ^ mask);
}
// NOLINTEND(bugprone-reserved-identifier)

// ---- As much of the runtime as src/gpu/runtime.cpp calls. Work is done by the time a launch returns. ----

using cudaStream_t = void*;
using cudaMemPool_t = void*;
using cudaEvent_t = void*;
enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrMemoryPoolsSupported
};
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone };
enum {
  cudaMemcpyDefault,
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaEventDisableTiming
};
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};

inline constexpr auto kSucceed = [](auto... /*ignored*/) { return cudaSuccess; };
inline constexpr auto cudaGetLastError = kSucceed, cudaSetDevice = kSucceed, cudaGetDevice = kSucceed,
                      cudaStreamIsCapturing = kSucceed, cudaStreamSynchronize = kSucceed,
                      cudaStreamWaitEvent = kSucceed, cudaEventCreateWithFlags = kSucceed, cudaEventRecord = kSucceed,
                      cudaEventSynchronize = kSucceed, cudaEventDestroy = kSucceed;
inline constexpr auto kNeedPools = [](auto... /*ignored*/) {
  return fibers::has_pools() ? cudaSuccess : cudaErrorNotSupported;
};
inline constexpr auto cudaMemPoolCreate = kNeedPools, cudaMemPoolDestroy = kNeedPools,
                      cudaMemPoolSetAttribute = kNeedPools;

inline const char* cudaGetErrorString(cudaError_t error) {
  constexpr const char* kTexts[] = {"no error", "out of memory", "too many threads or too much shared memory",
                                    "threads wait at different barriers", "operation not supported"};
  return kTexts[error];
}
inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute == cudaDevAttrMultiProcessorCount    ? 2
           : attribute == cudaDevAttrMemoryPoolsSupported ? int{fibers::has_pools()}
                                                          : fibers::shared_limit();
  return cudaSuccess;
}
inline constexpr auto cudaMalloc = [](void** memory, std::size_t bytes, auto... /*ignored*/) {
  *memory = std::malloc(bytes);
  return *memory == nullptr && bytes != 0 ? cudaErrorMemoryAllocation : cudaSuccess;
};
inline constexpr auto cudaMallocAsync = [](void** memory, std::size_t bytes, auto... /*ignored*/) {
  return fibers::has_pools() ? cudaMalloc(memory, bytes) : cudaErrorNotSupported;
};
inline constexpr auto cudaMallocFromPoolAsync = cudaMallocAsync;
inline constexpr auto cudaFree = [](void* memory, auto... /*ignored*/) {
  std::free(memory);
  return cudaSuccess;
};
inline cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) {
  return fibers::has_pools() ? cudaFree(memory) : cudaErrorNotSupported;
}
inline cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  if (bytes != 0) std::memset(to, value, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int /*kind*/,
                                   cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
