#include "session.hpp"

#include <cuda_runtime_api.h>

#include "forward.hpp"
#include "registry.hpp"

namespace shoal::dropin {
namespace {

constexpr std::size_t kWorkspaceCap = std::size_t{1} << 30;
constexpr std::size_t kAlignment = 16, kAlignmentSlack = 64 * kAlignment;

std::size_t padded(std::size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

Workspace aligned(Workspace workspace) {
  void* start = workspace.data();
  std::size_t size = workspace.size();
  if (start == nullptr || std::align(kAlignment, 0, start, size) == nullptr) return {};
  return {static_cast<std::byte*>(start), size};
}

// A handle belongs to the GPU that is current whenever it is used.
int current_device() {
  int device = 0;
  check_cuda(cudaGetDevice(&device));
  return device;
}

// Virtual GPUs have none.
bool has_memory_pools(int device) {
  int supported = 0;
  check_cuda(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device));
  return supported != 0;
}

cudaStream_t stream_of(cusolverDnHandle_t handle) {
  static const auto get = reinterpret_cast<decltype(&cusolverDnGetStream)>(find_in_cusolver("cusolverDnGetStream"));
  cudaStream_t stream = nullptr;
  if (get == nullptr || get(handle, &stream) != CUSOLVER_STATUS_SUCCESS)
    throw Error(SHOAL_INTERNAL_ERROR, "cuSOLVER's shared library did not give the handle's stream");
  return stream;
}

cusolverStatus_t translate(shoal_status status) {
  switch (status) {
    case SHOAL_INVALID_VALUE:
    case SHOAL_INVALID_TYPE: return CUSOLVER_STATUS_INVALID_VALUE;
    case SHOAL_OUT_OF_MEMORY: return CUSOLVER_STATUS_ALLOC_FAILED;
    case SHOAL_UNSUPPORTED: return CUSOLVER_STATUS_NOT_SUPPORTED;
    case SHOAL_DEVICE_ERROR: return CUSOLVER_STATUS_EXECUTION_FAILED;
    default: return CUSOLVER_STATUS_INTERNAL_ERROR;
  }
}

}  // namespace

void check_cuda(cudaError_t result) {
  if (result != cudaSuccess) throw Error(SHOAL_DEVICE_ERROR, cudaGetErrorString(result));
}

Session::Session() : device_(current_device()), has_pools_(has_memory_pools(device_)), context_(Context::gpu(device_)) {
  context_.set_scratch_cap(kWorkspaceCap - kAlignmentSlack);
  context_.set_allocator(
      {[](std::size_t bytes, void*, void* self) { return static_cast<Session*>(self)->allocate(bytes); },
       [](void* memory, std::size_t bytes, void*, void* self) { static_cast<Session*>(self)->release(memory, bytes); },
       this});
}

Session::~Session() {
  if (pool_ != nullptr) cudaMemPoolDestroy(pool_);
}

void* Session::allocate(std::size_t bytes) noexcept {
  if (padded(bytes) > workspace_.size() - used_) return allocate_elsewhere(bytes);
  used_ += padded(bytes);
  return workspace_.data() + used_ - padded(bytes);
}

void Session::release(void* memory, std::size_t bytes) noexcept {
  const auto offset = reinterpret_cast<std::uintptr_t>(memory) - reinterpret_cast<std::uintptr_t>(workspace_.data());
  if (offset < workspace_.size()) {
    if (offset + padded(bytes) == used_) used_ = offset;
  } else if (has_pools_) {
    cudaFreeAsync(memory, stream_);
  } else {
    cudaStreamSynchronize(stream_), cudaFree(memory);
  }
}

void* Session::allocate_elsewhere(std::size_t bytes) noexcept {
  void* memory = nullptr;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const bool capturing =
      cudaStreamIsCapturing(stream_, &capture) == cudaSuccess && capture != cudaStreamCaptureStatusNone;
  if (!has_pools_) return !capturing && cudaMalloc(&memory, bytes) == cudaSuccess ? memory : nullptr;
  if (capturing) return cudaMallocAsync(&memory, bytes, stream_) == cudaSuccess ? memory : nullptr;
  if (pool_ == nullptr) {
    // Unlike the default pool, this one keeps its memory across synchronizations.
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice, properties.location.id = device_;
    if (cudaMemPoolCreate(&pool_, &properties) != cudaSuccess) return nullptr;
    std::uint64_t keep = kWorkspaceCap;
    cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep);
  }
  return cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_) == cudaSuccess ? memory : nullptr;
}

std::size_t Session::workspace_needed(const std::function<void()>& calls) {
  return context_.scratch_needed(std::cref(calls)) + kAlignmentSlack;
}

cusolverStatus_t Session::run(const char* name, cusolverDnHandle_t handle, Workspace workspace,
                              const std::function<void(Session&)>& work) noexcept try {
  Session& session = Registry<Session>::instance().find_or_create(handle);
  const std::lock_guard lock(session.mutex_);
  session.stream_ = stream_of(handle), session.workspace_ = aligned(workspace), session.used_ = 0;
  session.context_.set_stream(session.stream_);
  work(session);
  log(name, "served by Shoal");
  return CUSOLVER_STATUS_SUCCESS;
} catch (const Error& error) {
  log(name, error.what());
  return translate(error.status());
} catch (const std::exception& error) {
  log(name, error.what());
  return CUSOLVER_STATUS_INTERNAL_ERROR;
}

}  // namespace shoal::dropin

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  shoal::dropin::Registry<shoal::dropin::Session>::instance().remove(handle);
  return shoal::dropin::call_cusolver(__func__, handle);
}
