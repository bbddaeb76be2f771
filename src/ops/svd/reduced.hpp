// What the operations that are made from a reduced SVD share. Only a file named portable*.cu may include this.
#pragma once

#include "core/scratch.hpp"
#include "ops/common/for_each.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {

// Calls use(first, factors) for each chunk of `a`, with its reduced SVD in scratch memory.
template <class Use>
void with_reduced_svd(Context& context, const Batch& a, bool hermitian, std::int32_t* info, Use use) {
  const int m = a.rows, n = a.cols, k = smaller(m, n);
  const Index chunk = chunk_length(context, a.count, (Index{m} + n + 1) * k * size_of(a.dtype));
  const Temporary u(context, a.dtype, chunk, m, k), s(context, real_dtype(a.dtype), chunk, k, 1),
      vh(context, a.dtype, chunk, k, n);
  in_chunks(a.count, chunk, [&](Index first, Index length) {
    SvdProblem factors = {a.slice(first, length), u.slice(0, length), s.slice(0, length), vh.slice(0, length),
                          info + first};
    factors.hermitian = hermitian;
    svd(context, factors);
    use(first, factors);
  });
}

}  // namespace shoal::impl
