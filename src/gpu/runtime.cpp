// The GPU behind a context: its properties, memory and errors.
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "gpu/memory.hpp"
#include "gpu/result.hpp"
#include "gpu/selection.hpp"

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

// On AMD, block_any takes static shared memory, which counts against the block's limit.
int static_shared_bytes() { return is_amd() ? 256 : 0; }

class Gpu final : public Device {
 public:
  Gpu(int device, std::unique_ptr<ProviderState>& provider) : provider_(provider) {
    int count = 0, shared = 0;
    const auto result = API(GetDeviceCount)(&count);
    if (!succeeded(result)) fail(SHOAL_UNSUPPORTED, "no GPU can be used: %s", API(GetErrorString)(result));
    if (device < 0 || device >= count)
      fail(SHOAL_INVALID_VALUE, "device must be from 0 to %d, got %d", count - 1, device);
    check(API(DeviceGetAttribute)(&multiprocessors, kMultiprocessors, device), "asking about the GPU");
    check(API(DeviceGetAttribute)(&shared, kSharedBytes, device), "asking about the GPU");
    ordinal = device, shared_bytes = shared - static_shared_bytes();
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() override {
    // Destroying these would take their CUDA contexts, which may be gone. They go when those do.
    for (auto& [context, state] : other_providers_) std::ignore = state.release();
    if (memory_ == nullptr) return;
    guarded("context_destroy", [&] {
      const Selection selection(ordinal);
      memory_.reset();
    });
  }

  int enter() override {
    if (selection_) return 0;
    selection_.emplace(ordinal);
    follow(current_context());
    return 1;
  }
  void leave(int outermost) noexcept override {
    if (outermost != 0) selection_.reset();
  }

  void* allocate(std::size_t bytes, void* stream) override {
    if (memory_ == nullptr) memory_ = make_memory(ordinal);
    return memory_->allocate(bytes, Stream(stream), is_capturing(stream));
  }
  void release(void* memory, void* stream) noexcept override { memory_->release(memory, Stream(stream)); }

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
  // A provider's handles work only in the CUDA context that they were made in.
  void follow(std::uint64_t context) {
    if (context == context_) return;
    if (provider_ != nullptr) other_providers_[context_] = std::move(provider_);
    if (auto kept = other_providers_.extract(context)) provider_ = std::move(kept.mapped());
    context_ = context;
  }

  std::optional<Selection> selection_;
  std::unique_ptr<Memory> memory_;
  std::uint64_t context_ = 0;
  std::unique_ptr<ProviderState>& provider_;
  std::map<std::uint64_t, std::unique_ptr<ProviderState>> other_providers_;
};

}  // namespace

void check(API(Error_t) result, const char* doing) {
  if (!succeeded(result))
    fail(result == kOutOfMemory ? SHOAL_OUT_OF_MEMORY : SHOAL_DEVICE_ERROR, "%s failed: %s", doing,
         API(GetErrorString)(result));
}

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
    created->device = std::make_unique<gpu::Gpu>(device, created->provider);
    created->stream = stream;
    set_locator(gpu::locate);
    result = created.release();
  });
}
