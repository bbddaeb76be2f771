#include "ops/common/chunks.hpp"

#include "core/overlap.hpp"
#include "ops/common/elementwise.hpp"

namespace shoal::impl {

void apart_from_output(Context& context, const Batch& a, const Batch& x,
                       const std::function<void(Chunk, const Batch&)>& solve) {
  if (a.data == nullptr || a.count == 0 || !same_elements(a, x)) return solve({0, a.count}, a);
  with_temporaries(context, a.count, {room_like(a)}, [&](Chunk part, const Batch& copies) {
    copy(context, part(a), copies);
    solve(part, copies);
  });
}

}  // namespace shoal::impl
