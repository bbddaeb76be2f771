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
  for (const Batch& x : narrow)
    copies.emplace_back(context, is_floating(x.dtype) ? double_dtype(x.dtype) : 0, chunk, x.rows, x.cols,
                        x.row_major() ? Layout::row_major : Layout::column_major);

  std::vector<Batch> wide(narrow.size());
  in_chunks(count, chunk, [&](Index first, Index length) {
    for (std::size_t k = 0; k < narrow.size(); ++k) {
      wide[k] = copies[k] ? copies[k].slice(0, length) : narrow[k].slice(first, length);
      if (copies[k] && k < inputs.size()) copy(context, narrow[k].slice(first, length), wide[k]);
    }
    compute(wide, info + first);
    for (std::size_t k = inputs.size(); k < narrow.size(); ++k) {
      if (!copies[k]) continue;
      copy(context, wide[k], narrow[k].slice(first, length));
      flag_non_finite(context, narrow[k].slice(first, length), Part::all, info + first, SHOAL_INFO_OVERFLOW);
    }
    for (std::size_t k = inputs.size(); k < narrow.size(); ++k)
      if (copies[k]) invalidate(context, narrow[k].slice(first, length), info + first, SHOAL_INFO_NO_CONVERGENCE);
  });
}

}  // namespace shoal::impl
