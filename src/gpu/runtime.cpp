// The GPU behind a context: its properties, memory and errors.
#include <cstdint>

#include "gpu/api.hpp"

namespace shoal::impl::gpu {
namespace {

#define API SHOAL_GPU_API

#ifdef SHOAL_GPU_HIP
constexpr auto kMultiprocessors = hipDeviceAttributeMultiprocessorCount;
constexpr auto kSharedBytes = hipDeviceAttributeMaxSharedMemoryPerBlock;
constexpr auto kOutOfMemory = hipErrorOutOfMemory;
#else
constexpr auto kMultiprocessors = cudaDevAttrMultiProcessorCount;
constexpr auto kSharedBytes = cudaDevAttrMaxSharedMemoryPerBlockOptin;
constexpr auto kOutOfMemory = cudaErrorMemoryAllocation;
#endif

// Takes an error off the runtime's books, so that it does not surface in the caller's next check.
bool succeeded(API(Error_t) result) {
  if (result != API(Success)) static_cast<void>(API(GetLastError)());
  return result == API(Success);
}

int locate([[maybe_unused]] const void* memory) {
#if defined(SHOAL_GPU_HIP) || defined(SHOAL_GPU_EMULATED)
  return kAnywhere;
#else
  cudaPointerAttributes attributes = {};
  if (!succeeded(cudaPointerGetAttributes(&attributes, memory))) return kAnywhere;
  if (attributes.type == cudaMemoryTypeDevice) return attributes.device;
  return attributes.devicePointer == nullptr ? kOnHost : kAnywhere;
#endif
}

class Gpu final : public Device {
 public:
  explicit Gpu(int device) {
    int count = 0, shared = 0;
    const auto result = API(GetDeviceCount)(&count);
    if (!succeeded(result)) fail(SHOAL_UNSUPPORTED, "no GPU can be used: %s", API(GetErrorString)(result));
    if (device < 0 || device >= count)
      fail(SHOAL_INVALID_VALUE, "device must be from 0 to %d, got %d", count - 1, device);
    check(API(DeviceGetAttribute)(&multiprocessors, kMultiprocessors, device), "asking about the GPU");
    check(API(DeviceGetAttribute)(&shared, kSharedBytes, device), "asking about the GPU");
    ordinal = device, shared_bytes = shared;
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() override {
    if (pool_ != nullptr) succeeded(API(MemPoolDestroy)(pool_));
  }

  int enter() override {
    int previous = 0;
    check(API(GetDevice)(&previous), "selecting the GPU");
    check(API(SetDevice)(ordinal), "selecting the GPU");
    return previous;
  }
  void leave(int previous) noexcept override {
    if (previous != ordinal) succeeded(API(SetDevice)(previous));
  }

  void* allocate(std::size_t bytes, void* stream) override {
    void* memory = nullptr;
    // During a capture the graph owns the memory, and creating a pool would end the capture.
    const auto result = is_capturing(stream) ? API(MallocAsync)(&memory, bytes, Stream(stream))
                                             : API(MallocFromPoolAsync)(&memory, bytes, pool(), Stream(stream));
    check(result, "allocating scratch memory");
    return memory;
  }
  void release(void* memory, void* stream) noexcept override { succeeded(API(FreeAsync)(memory, Stream(stream))); }

  bool is_capturing(void* stream) const override {
    auto status = API(StreamCaptureStatusNone);
    check(API(StreamIsCapturing)(Stream(stream), &status), "asking about the stream");
    return status != API(StreamCaptureStatusNone);
  }

  void* allocate_exactly(std::size_t bytes) override {
    void* memory = nullptr;
    check(API(Malloc)(&memory, bytes), "allocating");
    return memory;
  }
  void release_exactly(void* memory) noexcept override { succeeded(API(Free)(memory)); }
  void copy_and_wait(void* to, const void* from, std::size_t bytes, void* stream) override {
    check(API(MemcpyAsync)(to, from, bytes, API(MemcpyDefault), Stream(stream)), "copying");
    check(API(StreamSynchronize)(Stream(stream)), "waiting for the stream");
  }

 private:
  // The default pool returns its memory at every synchronization, and the next call would pay to get it back.
  API(MemPool_t) pool() {
    if (pool_ != nullptr) return pool_;
    API(MemPoolProps) properties = {};
    properties.allocType = API(MemAllocationTypePinned);
    properties.location = {API(MemLocationTypeDevice), ordinal};
    check(API(MemPoolCreate)(&pool_, &properties), "creating a memory pool");
    std::uint64_t keep = UINT64_MAX;
    check(API(MemPoolSetAttribute)(pool_, API(MemPoolAttrReleaseThreshold), &keep), "creating a memory pool");
    return pool_;
  }

  API(MemPool_t) pool_ = nullptr;
};

}  // namespace

void check(API(Error_t) result, const char* doing) {
  if (!succeeded(result))
    fail(result == kOutOfMemory ? SHOAL_OUT_OF_MEMORY : SHOAL_DEVICE_ERROR, "%s failed: %s", doing,
         API(GetErrorString)(result));
}

#ifndef SHOAL_GPU_EMULATED
void launch_kernel(Context& context, const void* kernel, unsigned blocks, int threads, std::size_t shared_bytes,
                   void** arguments) {
#ifndef SHOAL_GPU_HIP
  // Always the same limit, so that threads that launch one kernel for different sizes cannot lower it for one another.
  constexpr std::size_t kDefaultLimit = 48 << 10;
  if (shared_bytes > kDefaultLimit)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(context.device->shared_bytes)),
          "reserving shared memory");
#endif
  check(API(LaunchKernel)(kernel, dim3(blocks), dim3(threads), arguments, shared_bytes, Stream(context.stream)),
        "starting a kernel");
}
#endif

}  // namespace shoal::impl::gpu

using namespace shoal::impl;

const char* shoal_gpu_backend() { return SHOAL_GPU_BACKEND; }

int32_t shoal_gpu_count() {
  int count = 0;
  return gpu::succeeded(API(GetDeviceCount)(&count)) ? count : 0;
}

shoal_status shoal_context_create_gpu(int32_t device, void* stream, shoal_context** context) {
  return guarded("context_create_gpu", [&] {
    shoal_context*& result = required(context, "context");
    auto created = std::make_unique<Context>();
    created->device = std::make_unique<gpu::Gpu>(device);
    created->stream = stream;
    set_locator(gpu::locate);
    result = created.release();
  });
}
