#include <cuda_runtime.h>

#include "finish.hpp"

namespace shoal::dropin {
namespace {

constexpr int kThreads = 256, kPerThread = 8, kPerBlock = kThreads * kPerThread;

// From sm_90 on a kernel can be set up while the one before it still runs, and waits here for that one's results.
// Beside a call that takes tens of microseconds, an ordinary launch would show.
__device__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__device__ std::int64_t item(int k) { return std::int64_t{blockIdx.x} * kPerBlock + k * kThreads + threadIdx.x; }

__global__ void replace_kernel(std::int64_t count, int* info, int code) {
  wait_for_previous_kernel();
  int found[kPerThread];
  for (int k = 0; k < kPerThread; ++k) found[k] = item(k) < count ? info[item(k)] : 0;
  for (int k = 0; k < kPerThread; ++k)
    if (found[k] < 0) info[item(k)] = code;
}

__global__ void clear_kernel(std::int64_t count, int* info) {
  wait_for_previous_kernel();
  if (item(0) < count) info[item(0)] = 0;
}

template <class R>
__global__ void conjugate_kernel(std::int64_t count, R* parts, std::int64_t rows, std::int64_t ld) {
  wait_for_previous_kernel();
  const auto imaginary = [&](std::int64_t at) {
    return parts + 2 * (rows == ld ? at : at / rows * ld + at % rows) + 1;
  };
  R found[kPerThread];
  for (int k = 0; k < kPerThread; ++k) found[k] = item(k) < count ? *imaginary(item(k)) : 0;
  for (int k = 0; k < kPerThread; ++k)
    if (item(k) < count) *imaginary(item(k)) = -found[k];
}

// The code that a card runs may have been compiled for an older one, in which case it does not wait.
bool kernels_can_wait() {
  cudaFuncAttributes attributes = {};
  return cudaFuncGetAttributes(&attributes, replace_kernel) == cudaSuccess && attributes.ptxVersion >= 90;
}

template <class... Arguments>
cudaError_t launch(void (*kernel)(std::int64_t, Arguments...), cudaStream_t stream, std::int64_t count,
                   Arguments... arguments) {
  cudaLaunchAttribute early = {};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const auto blocks = static_cast<unsigned>((count + kPerBlock - 1) / kPerBlock);
  const cudaLaunchConfig_t config = {blocks, kThreads, 0, stream, &early, kernels_can_wait() ? 1U : 0U};
  return cudaLaunchKernelEx(&config, kernel, count, arguments...);
}

}  // namespace

cudaError_t replace_negative_info(cudaStream_t stream, int* info, std::int64_t count, int code) {
  return launch(replace_kernel, stream, count, info, code);
}

cudaError_t clear_info(cudaStream_t stream, int* info) { return launch(clear_kernel, stream, 1, info); }

cudaError_t conjugate(cudaStream_t stream, const shoal_batch& batch) {
  const std::int64_t count = batch.batch_shape[0] * batch.rows * batch.cols;
  if (batch.dtype == SHOAL_COMPLEX64)
    return launch(conjugate_kernel<float>, stream, count, static_cast<float*>(batch.data), batch.rows,
                  batch.col_stride);
  return launch(conjugate_kernel<double>, stream, count, static_cast<double*>(batch.data), batch.rows,
                batch.col_stride);
}

}  // namespace shoal::dropin
