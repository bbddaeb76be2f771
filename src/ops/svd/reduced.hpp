// What the operations that are made from a reduced SVD share. Only a file named portable*.cu may include this.
#pragma once

#include "core/scratch.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {

// Finishes a marked matrix whose result `x` is still that of A / excess. If it then overflows, `other` fails with it.
template <class T>
struct RestoreExcess {
  Batch x, other, excess;
  bool inverse;
  std::int32_t* info;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool /*due*/) const {
    using R = Real<T>;
    const R factor = inverse ? 1 / *excess.pointer<R>(m) : *excess.pointer<R>(m);
    const Matrix<T> result = x.matrix<T>(m);
    bool overflows = false;
    for_entries(crew, x.rows, x.cols,
                [&](int i, int j) { overflows |= !is_finite(result(i, j) = result(i, j) * factor); });
    overflows = crew.in_crew(overflows);
    if (crew.rank() == 0) info[m] = overflows ? SHOAL_INFO_OVERFLOW : 0;
    if (!overflows) return;
    fill_with_nan(result, x.rows, x.cols, Part::all, crew.rank(), crew.size());
    if (other) fill_with_nan(other.matrix<T>(m), other.rows, other.cols, Part::all, crew.rank(), crew.size());
  }
};

// Whether RestoreExcess has anything to do. A zero matrix is tiny, but stays as it is.
template <class R>
SHOAL_INLINE bool has_excess(const Batch& s, const Batch& excess, Index m) {
  return *excess.pointer<R>(m) != 1 && *s.pointer<R>(m) > 0;
}

// Calls use(first, factors) for each chunk of `a`, with its reduced SVD and its excess in scratch memory.
template <class Use>
void with_reduced_svd(Context& context, const Batch& a, bool hermitian, std::int32_t* info, Use use) {
  const int m = a.rows, n = a.cols, k = smaller(m, n);
  const Index chunk = chunk_length(context, a.count, ((Index{m} + n + 1) * k + 1) * size_of(a.dtype));
  const Temporary u(context, a.dtype, chunk, m, k), s(context, real_dtype(a.dtype), chunk, k, 1),
      vh(context, a.dtype, chunk, k, n), excess(context, s.dtype, chunk, 1, 1);
  in_chunks(a.count, chunk, [&](Index first, Index length) {
    SvdProblem factors = {a.slice(first, length), u.slice(0, length), s.slice(0, length), vh.slice(0, length),
                          info + first};
    factors.hermitian = hermitian, factors.excess = excess.slice(0, length);
    svd(context, factors);
    use(first, factors);
  });
}

}  // namespace shoal::impl
