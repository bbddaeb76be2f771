// What the operations that are made from a reduced SVD share.
#include "ops/common/chunks.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {
namespace {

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

}  // namespace

void with_reduced_svd(Context& context, const Batch& a, bool hermitian, std::int32_t* info,
                      const std::function<void(Chunk, const SvdProblem&)>& use) {
  const int m = a.rows, n = a.cols, k = smaller(m, n);
  const shoal_dtype real = real_dtype(a.dtype);
  const auto step = [&](Chunk part, const Batch& u, const Batch& s, const Batch& vh, const Batch& excess) {
    const SvdProblem factors = {part(a), u, s, vh, part(info), {}, true, hermitian, false, excess};
    svd(context, factors);
    use(part, factors);
  };
  with_temporaries(context, a.count, {{a.dtype, m, k}, {real, k}, {a.dtype, k, n}, {real, 1}}, step);
}

void restore_excess(Context& context, const Batch& excess, std::int32_t* info, const Batch& x, bool inverse,
                    const Batch& other) {
  with_type(x.dtype,
            [&]<class T>() { for_crews(context, {x.count, info}, RestoreExcess<T>{x, other, excess, inverse, info}); });
}

}  // namespace shoal::impl
