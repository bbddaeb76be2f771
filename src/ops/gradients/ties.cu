// Whether a loss uses tied vectors, from its cotangents.
#include "core/scratch.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/gradients/methods.hpp"

namespace shoal::impl {
namespace {

// One crew looks for any cotangent that is not zero, and nearly always finds it in the first matrix.
template <class T>
struct FindAnyUse {
  TieCheck p;
  std::int32_t* found;

  template <class X>
  SHOAL_INLINE static bool holds_any(const auto& crew, const Batch& batch, Index m) {
    if (!batch) return false;
    const Matrix<X> x = batch.matrix<X>(m);
    bool any = false;
    for_entries(crew, batch.rows, batch.cols, [&](int i, int j) { any |= !(largest_part(x(i, j)) == 0); });
    return crew.in_crew(any);
  }

  SHOAL_INLINE void operator()(const auto& crew, Index /*item*/, bool /*due*/) const {
    bool any = false;
    for (Index m = 0; m < p.g.count && !any; ++m)
      any =
          holds_any<Real<T>>(crew, p.g, m) || holds_any<T>(crew, p.of_vectors, m) || holds_any<T>(crew, p.of_others, m);
    if (crew.rank() == 0) *found = int{any};
  }
};

template <class R>
struct JudgeTies {
  TieCheck p;
  const std::int32_t* found;

  SHOAL_INLINE void operator()(Index m) const {
    const Matrix<R> values = p.values.matrix<R>(m), tied = p.tied.matrix<R>(m), g = p.g.matrix<R>(m);
    bool whole = true, reached = false, uneven = false;
    for (int i = 0; i < p.g.rows; ++i) {
      const R own = g(i, 0), above = own + sqrt(kEps<R>) * abs(own);
      whole &= tied(i, 0) != 0, reached |= own != 0;
      if (tied(i, 0) == 0) continue;
      uneven |= p.singular && values(i, 0) == 0 && own != 0;
      for (int j = 0; j < p.g.rows; ++j) uneven |= tied(j, 0) != 0 && values(j, 0) == values(i, 0) && g(j, 0) > above;
    }
    *p.term.pointer<R>(m) = uneven || (whole && (reached || *found == 0)) ? kNaN<R> : 0;
  }
};

}  // namespace

void check_ties(Context& context, const TieCheck& p) {
  const Temporary found(context, 1, kOneInteger);
  with_type(p.of_vectors.dtype, [&]<class T>() {
    for_crews(context, {1, nullptr}, FindAnyUse<T>{p, found.elements()});
    for_each_matrix(context, p.g.count, JudgeTies<Real<T>>{p, found.elements()});
  });
}

}  // namespace shoal::impl
