#include "session.hpp"

#include "gpu/result.hpp"
#include "registry.hpp"

#define API SHOAL_GPU_API

namespace shoal::dropin {
namespace {

using impl::gpu::Stream;
using impl::gpu::succeeded;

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
  check_runtime(API(GetDevice)(&device));
  return device;
}

// Virtual GPUs have none.
bool has_memory_pools(int device) {
#ifdef SHOAL_GPU_HIP
  constexpr auto kAttribute = hipDeviceAttributeMemoryPoolsSupported;
#else
  constexpr auto kAttribute = cudaDevAttrMemoryPoolsSupported;
#endif
  int supported = 0;
  return succeeded(API(DeviceGetAttribute)(&supported, kAttribute, device)) && supported != 0;
}

int translate(shoal_status status, const Vendor::Statuses& statuses) {
  switch (status) {
    case SHOAL_INVALID_VALUE:
    case SHOAL_INVALID_TYPE: return statuses.invalid_value;
    case SHOAL_OUT_OF_MEMORY: return statuses.out_of_memory;
    case SHOAL_UNSUPPORTED: return statuses.not_supported;
    case SHOAL_DEVICE_ERROR: return statuses.execution_failed;
    default: return statuses.internal_error;
  }
}

}  // namespace

Session::Session(const Vendor& owner)
    : vendor(owner),
      get_stream_(owner, owner.get_stream),
      get_pointer_mode_(owner, owner.get_pointer_mode),
      device_(current_device()),
      has_pools_(has_memory_pools(device_)),
      context_(Context::gpu(device_)),
      queue_{.starts_early = steps_can_start_early()} {
  context_.set_scratch_cap(kWorkspaceCap - kAlignmentSlack);
  context_.set_allocator(
      {[](std::size_t bytes, void*, void* self) { return static_cast<Session*>(self)->allocate(bytes); },
       [](void* memory, std::size_t bytes, void*, void* self) { static_cast<Session*>(self)->release(memory, bytes); },
       this});
}

Session::~Session() {
  if (pool_ != nullptr) succeeded(API(MemPoolDestroy)(static_cast<API(MemPool_t)>(pool_)));
}

bool Session::has_scalars_on_device() {
  int mode = 0;
  if (get_pointer_mode_(handle_, &mode) != 0)
    throw Error(SHOAL_INTERNAL_ERROR, "the vendor's shared library did not give the handle's pointer mode");
  return mode != 0;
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
    succeeded(API(FreeAsync)(memory, Stream(queue_.stream)));
  } else {
    succeeded(API(StreamSynchronize)(Stream(queue_.stream))), succeeded(API(Free)(memory));
  }
}

void* Session::allocate_elsewhere(std::size_t bytes) noexcept {
  const auto stream = Stream(queue_.stream);
  void* memory = nullptr;
  auto capture = API(StreamCaptureStatusNone);
  const bool capturing = succeeded(API(StreamIsCapturing)(stream, &capture)) && capture != API(StreamCaptureStatusNone);
  if (!has_pools_) return !capturing && succeeded(API(Malloc)(&memory, bytes)) ? memory : nullptr;
  if (capturing) return succeeded(API(MallocAsync)(&memory, bytes, stream)) ? memory : nullptr;
  auto pool = static_cast<API(MemPool_t)>(pool_);
  if (pool == nullptr) {
    // Unlike the default pool, this one keeps its memory across synchronizations.
    API(MemPoolProps) properties = {};
    properties.allocType = API(MemAllocationTypePinned);
    properties.location = {API(MemLocationTypeDevice), device_};
    if (!succeeded(API(MemPoolCreate)(&pool, &properties))) return nullptr;
    std::uint64_t keep = kWorkspaceCap;
    succeeded(API(MemPoolSetAttribute)(pool, API(MemPoolAttrReleaseThreshold), &keep));
    pool_ = pool;
  }
  return succeeded(API(MallocFromPoolAsync)(&memory, bytes, pool, stream)) ? memory : nullptr;
}

std::size_t Session::workspace_needed(const std::function<void()>& calls) {
  queue_.is_dry = true;
  return context_.scratch_needed(std::cref(calls)) + kAlignmentSlack;
}

int Session::run(const Original& routine, void* handle, Workspace workspace,
                 const std::function<void(Session&)>& work) noexcept try {
  const Inside inside;
  Session& session = Registry<Session>::instance().find_or_create(handle, routine.vendor);
  const std::lock_guard lock(session.mutex_);
  if (session.get_stream_(handle, &session.queue_.stream) != 0)
    throw Error(SHOAL_INTERNAL_ERROR, "the vendor's shared library did not give the handle's stream");
  session.handle_ = handle, session.workspace_ = aligned(workspace), session.used_ = 0, session.queue_.is_dry = false;
  session.context_.set_stream(session.queue_.stream);
  work(session);
  log(routine.name, "served by Shoal");
  return 0;
} catch (const Error& error) {
  log(routine.name, error.what());
  return translate(error.status(), routine.vendor.statuses);
} catch (const std::exception& error) {
  log(routine.name, error.what());
  return routine.vendor.statuses.internal_error;
}

void Session::close(void* handle) { Registry<Session>::instance().remove(handle); }

void solve_columns_apart(Session& session, const shoal_batch& sides, int* cleared,
                         const std::function<void(int* info)>& solve) {
  const Size batch = sides.batch_shape[0], codes = batch == 1 && cleared != nullptr ? 0 : batch;
  const Size marks = sides.cols > 1 ? batch * sides.cols : 0;
  const Buffer<int> scratch(session, codes + (marks + 3) / 4);
  auto* const marked = reinterpret_cast<std::uint8_t*>(scratch.get() + codes);
  if (marks != 0) set_aside_columns(session.queue(), sides, marked);
  solve(codes != 0 ? scratch.get() : cleared);
  if (marks != 0) {
    restore_columns(session.queue(), sides, marked, cleared);
  } else if (cleared != nullptr) {
    clear_info(session.queue(), cleared);
  }
}

}  // namespace shoal::dropin
