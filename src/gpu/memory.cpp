#include "gpu/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/result.hpp"
#include "gpu/selection.hpp"

#define API SHOAL_GPU_API

namespace shoal::impl::gpu {
namespace {

constexpr const char* kAllocating = "allocating scratch memory";

class Pool final : public Memory {
 public:
  explicit Pool(int device) : device_(device) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() override {
    if (pool_ != nullptr) succeeded(API(MemPoolDestroy)(pool_));
  }

  void* allocate(std::size_t bytes, Stream stream, bool capturing) override {
    void* memory = nullptr;
    // During a capture the graph owns the memory, and creating a pool would end the capture.
    check(
        capturing ? API(MallocAsync)(&memory, bytes, stream) : API(MallocFromPoolAsync)(&memory, bytes, pool(), stream),
        kAllocating);
    return memory;
  }
  void release(void* memory, Stream stream) noexcept override { succeeded(API(FreeAsync)(memory, stream)); }

 private:
  // The default pool returns its memory at every synchronization, and the next call would pay to get it back.
  API(MemPool_t) pool() {
    if (pool_ != nullptr) return pool_;
    API(MemPoolProps) properties = {};
    properties.allocType = API(MemAllocationTypePinned);
    properties.location = {API(MemLocationTypeDevice), device_};
    check(API(MemPoolCreate)(&pool_, &properties), "creating a memory pool");
    std::uint64_t keep = UINT64_MAX;
    check(API(MemPoolSetAttribute)(pool_, API(MemPoolAttrReleaseThreshold), &keep), "creating a memory pool");
    return pool_;
  }

  int device_;
  API(MemPool_t) pool_ = nullptr;
};

// A block's next user waits, on its own stream, for the last one. The host waits only when the blocks must grow.
class Blocks final : public Memory {
 public:
  Blocks() = default;
  Blocks(const Blocks&) = delete;
  Blocks& operator=(const Blocks&) = delete;
  ~Blocks() override { free_idle(); }

  void* allocate(std::size_t bytes, Stream stream, bool capturing) override {
    if (capturing)
      fail(SHOAL_UNSUPPORTED, "this GPU has no memory pools, so a call that is captured in a graph needs an allocator");
    Block* best = nullptr;
    for (Block& block : blocks_)
      if (block.idle() && block.bytes >= bytes && (best == nullptr || block.bytes < best->bytes)) best = &block;
    if (best == nullptr) return grow(bytes);
    check(API(StreamWaitEvent)(stream, best->released, 0), kAllocating);
    best->taken = true;
    return best->memory;
  }

  void release(void* memory, Stream stream) noexcept override {
    Block& block = *std::ranges::find(blocks_, memory, &Block::memory);
    block.taken = !succeeded(API(EventRecord)(block.released, stream));
  }

 private:
  struct Block {
    void* memory = nullptr;
    std::size_t bytes = 0;
    API(Event_t) released = nullptr;
    // The block belongs to this context, and may have gone with it.
    std::uint64_t context = current_context();
    bool taken = true;

    bool idle() const { return !taken && context == current_context(); }
  };

  void* grow(std::size_t bytes) {
    free_idle();
    Block block = {.bytes = bytes};
    check(API(EventCreateWithFlags)(&block.released, API(EventDisableTiming)), kAllocating);
    const auto result = API(Malloc)(&block.memory, bytes);
    if (result != API(Success)) succeeded(API(EventDestroy)(block.released));
    check(result, kAllocating);
    std::erase_if(blocks_, [&](const Block& gone) { return gone.memory == block.memory; });
    return blocks_.emplace_back(block).memory;
  }

  void free_idle() noexcept {
    std::erase_if(blocks_, [](const Block& block) {
      if (!block.idle()) return false;
      succeeded(API(EventSynchronize)(block.released));
      succeeded(API(EventDestroy)(block.released));
      succeeded(API(Free)(block.memory));
      return true;
    });
  }

  std::vector<Block> blocks_;
};

}  // namespace

std::unique_ptr<Memory> make_memory(int device) {
#ifdef SHOAL_GPU_HIP
  constexpr auto kHasPools = hipDeviceAttributeMemoryPoolsSupported;
#else
  constexpr auto kHasPools = cudaDevAttrMemoryPoolsSupported;
#endif
  int has_pools = 0;
  if (succeeded(API(DeviceGetAttribute)(&has_pools, kHasPools, device)) && has_pools != 0)
    return std::make_unique<Pool>(device);
  return std::make_unique<Blocks>();
}

}  // namespace shoal::impl::gpu
