#include "ops/common/precision.hpp"

#include <deque>
#include <vector>

#include "core/scratch.hpp"
#include "ops/common/elementwise.hpp"

namespace shoal::impl {

void in_double_precision(Context& context, std::initializer_list<Batch> inputs, std::initializer_list<Batch> outputs,
                         std::int32_t* info,
                         const std::function<void(std::span<const Batch>, std::int32_t*)>& compute) {
  std::vector<Batch> narrow(inputs);
  narrow.insert(narrow.end(), outputs);
  Index bytes = 0;
  for (const Batch& x : narrow) bytes += 2 * size_of(x.dtype) * x.rows * x.cols;
  const Index count = narrow[0].count, chunk = chunk_length(context, count, bytes);
  std::deque<Temporary> copies;
  for (const Batch& x : narrow) {
    Room room = room_like(x);
    room.dtype = is_floating(x.dtype) ? double_dtype(x.dtype) : 0;
    copies.emplace_back(context, chunk, room);
  }

  std::vector<Batch> wide(narrow.size());
  in_chunks(count, chunk, [&](Chunk part) {
    for (std::size_t k = 0; k < narrow.size(); ++k) {
      wide[k] = copies[k] ? copies[k].slice(0, part.length) : part(narrow[k]);
      if (copies[k] && k < inputs.size()) copy(context, part(narrow[k]), wide[k]);
    }
    compute(wide, part(info));
    for (std::size_t k = inputs.size(); k < narrow.size(); ++k) {
      if (!copies[k]) continue;
      copy(context, wide[k], part(narrow[k]));
      flag_non_finite(context, part(narrow[k]), Part::all, part(info), SHOAL_INFO_OVERFLOW);
    }
    for (std::size_t k = inputs.size(); k < narrow.size(); ++k)
      if (copies[k]) invalidate(context, part(narrow[k]), part(info), SHOAL_INFO_NO_CONVERGENCE);
  });
}

}  // namespace shoal::impl
