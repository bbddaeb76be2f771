// Composite operations work through the batch in chunks, so that their temporaries stay under the scratch cap.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <tuple>

#include "core/scratch.hpp"

namespace shoal::impl {

// Calls step(chunk, temporaries...) over `count` matrices, with a batch of the chunk's length for each room.
// `more_bytes` is the scratch that the step itself takes for a matrix.
template <std::size_t kCount, class Step>
void with_temporaries(Context& context, Index count, const Room (&rooms)[kCount], Step step, Index more_bytes = 0) {
  for (const Room& room : rooms) more_bytes += room.bytes();
  const Index length = chunk_length(context, count, more_bytes);
  std::array<std::optional<Temporary>, kCount> temporaries;
  for (std::size_t k = 0; k < kCount; ++k) temporaries[k].emplace(context, length, rooms[k]);
  in_chunks(count, length, [&](Chunk chunk) {
    std::apply([&](const auto&... each) { step(chunk, each->slice(0, chunk.length)...); }, temporaries);
  });
}

// Calls solve(chunk, its part of a) over the batch, for a solver that writes `x` while it still reads `a`. If the two
// are the same view, it gets a copy of `a`.
void apart_from_output(Context& context, const Batch& a, const Batch& x,
                       const std::function<void(Chunk, const Batch&)>& solve);

}  // namespace shoal::impl
