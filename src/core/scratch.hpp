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

// The room for one matrix of a temporary batch. A dtype of 0 gives an absent batch.
struct Room {
  shoal_dtype dtype;
  int rows, cols = 1;
  Layout layout = Layout::row_major;

  Index bytes() const { return dtype == 0 ? 0 : size_of(dtype) * rows * cols; }
};

// Laid out as `x` is, so that copies between the two run along memory.
inline Room room_like(const Batch& x) {
  return {x.dtype, x.rows, x.cols, x.row_major() ? Layout::row_major : Layout::column_major};
}
inline Room room_by_columns(const Batch& x) { return {x.dtype, x.rows, x.cols, Layout::column_major}; }
// For an info or a status.
inline constexpr Room kOneInteger = {SHOAL_INT32, 1};

// A dense batch in scratch memory.
class Temporary : private Scratch, public Batch {
 public:
  Temporary(Context& context, Index length, Room room)
      : Scratch(context, length * room.bytes()),
        Batch(dense_batch(get<void>(), room.dtype, length, room.rows, room.cols, room.layout)) {}
};

// How much more scratch may be taken, less an allowance for aligning a few buffers.
Index scratch_room(const Context& context);

// How many of `count` items of `bytes` each fit in the room that is left; at least one.
Index items_that_fit(const Context& context, Index count, Index bytes);

// The chunk of a composite operation whose temporaries take `bytes` a matrix. It leaves half of the room to the
// operations that it calls, and on the CPU stays in cache where it can.
Index chunk_length(const Context& context, Index count, Index bytes);

// A run of a batch's matrices. Called with a batch, a problem or an info, it gives that run of it.
struct Chunk {
  Index first, length;

  std::int32_t* operator()(std::int32_t* info) const { return info + first; }
  auto operator()(const auto& whole) const { return whole.slice(first, length); }
};

// Calls step(chunk) over `count` matrices, at most `most` at a time.
template <class Step>
void in_chunks(Index count, Index most, Step step) {
  // Chunks of nearly equal length, so that the last is not a handful that another method would take.
  const Index length = ceil_div(count, larger(ceil_div(count, most), 1));
  for (Index first = 0; first < count; first += length) step(Chunk{first, smaller(length, count - first)});
}

}  // namespace shoal::impl
