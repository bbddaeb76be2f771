#include "core/scratch.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

namespace shoal::impl {
namespace {

// malloc maps a large block afresh, and its first touch in small pages can take longer than the work.
void* allocate_on_host(std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  void* memory = std::malloc(bytes);
  void* start = memory;
  if (memory != nullptr && bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return memory;
}

}  // namespace

Scratch::Scratch(Context& context, Index bytes) : context_(context), bytes_(bytes == 0 ? 0 : bytes + kAlignment) {
  if (bytes_ != 0 && !context.querying) {
    const shoal_allocator& allocator = context.allocator;
    memory_ = allocator.allocate != nullptr ? allocator.allocate(bytes_, context.stream, allocator.user)
              : context.on_gpu()            ? context.device->allocate(bytes_, context.stream)
                                            : allocate_on_host(bytes_);
    if (memory_ == nullptr) fail(SHOAL_OUT_OF_MEMORY, "could not allocate %zu bytes of scratch memory", bytes_);
    std::size_t space = bytes_;
    aligned_ = memory_;
    std::align(kAlignment, bytes, aligned_, space);
  }
  context.scratch_held += bytes_;
  context.scratch_peak = std::max(context.scratch_peak, context.scratch_held);
}

Scratch::~Scratch() {
  context_.scratch_held -= bytes_;
  if (memory_ == nullptr) return;
  if (const shoal_allocator& allocator = context_.allocator; allocator.release != nullptr) {
    allocator.release(memory_, bytes_, context_.stream, allocator.user);
  } else if (context_.on_gpu()) {
    context_.device->release(memory_, context_.stream);
  } else {
    std::free(memory_);
  }
}

Index scratch_room(const Context& context) {
  const auto cap = static_cast<Index>(std::min<std::size_t>(context.scratch_cap, Index{1} << 60));
  return std::max<Index>(cap - static_cast<Index>(context.scratch_held) - 12 * Scratch::kAlignment, 0);
}

Index items_that_fit(const Context& context, Index count, Index bytes) {
  return std::max<Index>(std::min(scratch_room(context) / std::max<Index>(bytes, 1), count), 1);
}

Index chunk_length(const Context& context, Index count, Index bytes) {
  // A CPU chunk must not depend on the number of threads: its length can decide the method, and so the bits.
  constexpr Index kCacheBytes = 8 << 20, kLeastChunk = 512;
  if (!context.on_gpu()) count = std::min(count, std::max(kCacheBytes / std::max<Index>(bytes, 1), kLeastChunk));
  return items_that_fit(context, count, 2 * bytes);
}

}  // namespace shoal::impl
