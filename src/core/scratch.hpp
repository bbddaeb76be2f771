// Scratch memory from the context's allocator, and the chunking that keeps it under the cap.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

class Scratch {
 public:
  static constexpr Index kAlignment = 256;

  Scratch(Context& context, Index bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Null during a scratch query.
  template <class T = std::byte>
  T* get() const {
    return static_cast<T*>(aligned_);
  }

 private:
  Context& context_;
  std::size_t bytes_;
  void *memory_ = nullptr, *aligned_ = nullptr;
};

// A dense batch in scratch memory. A dtype of 0 gives an absent batch.
class Temporary : private Scratch, public Batch {
 public:
  Temporary(Context& context, shoal_dtype type, Index length, int height, int width, Layout layout = Layout::row_major)
      : Scratch(context, type == 0 ? 0 : length * height * width * size_of(type)),
        Batch(dense_batch(get<void>(), type, length, height, width, layout)) {}
};

// How much more scratch may be taken, less an allowance for aligning a few buffers.
Index scratch_room(const Context& context);

// How many of `count` items of `bytes` each fit in the room that is left; at least one.
Index items_that_fit(const Context& context, Index count, Index bytes);

// The chunk of a composite operation whose temporaries take `bytes` a matrix. It leaves half of the room to the
// operations that it calls, and on the CPU stays in cache where it can.
Index chunk_length(const Context& context, Index count, Index bytes);

// Calls step(first, length) over [0, count) in chunks. Allocate temporaries for `chunk` matrices outside, and slice.
template <class Step>
void in_chunks(Index count, Index chunk, Step step) {
  // Chunks of nearly equal length, so that the last is not a handful that would run another way.
  const Index length = ceil_div(count, larger(ceil_div(count, chunk), 1));
  for (Index first = 0; first < count; first += length) step(first, smaller(length, count - first));
}

}  // namespace shoal::impl
