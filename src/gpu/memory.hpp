// Scratch memory on a GPU, for a caller that gives no allocator. The GPU must be current for every call here.
#pragma once

#include <memory>

#include "gpu/api.hpp"

namespace shoal::impl::gpu {

// Memory may be released while work that uses it is still queued on `stream`. It is kept for the next call.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual void* allocate(std::size_t bytes, Stream stream, bool capturing) = 0;
  virtual void release(void* memory, Stream stream) noexcept = 0;
};

// A stream-ordered pool, or where the card has none, as virtual GPUs do not, blocks that are ordered by events.
std::unique_ptr<Memory> make_memory(int device);

}  // namespace shoal::impl::gpu
