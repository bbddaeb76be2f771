// The derivative of exp at A along G is the upper right block of exp [A, G; 0, A] (Higham, "Functions of Matrices",
// SIAM 2008, section 10.6). G is scaled by a power of two, so that its size does not change the number of squarings.
#include "math/scaling.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/expm/methods.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct MeasureDirection {
  Batch direction;
  Real<T>* extents;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool due) const {
    const Matrix<T> g = direction.matrix<T>(m);
    Extent<Real<T>> extent;
    for_entries(crew, direction.rows, direction.cols, [&](int i, int j) { extent.add(g(i, j)); });
    const Real<T> whole = crew.largest(extent.value());
    if (due && crew.rank() == 0) extents[m] = whole;
  }
};

template <class T>
struct JoinBlocks {
  Batch a, direction, joined;
  const Real<T>* extents;
  SHOAL_INLINE auto operator()(Index m) const {
    return [n = a.rows, x = a.matrix<T>(m), g = direction.matrix<T>(m), to = joined.matrix<T>(m),
            scaling = Scaling<Real<T>>(extents[m])](int i, int j) {
      to(i, j) = to(n + i, n + j) = x.get(i, j), to(n + i, j) = T(0);
      to(i, n + j) = scaling.finite() ? scaling.apply(g.get(i, j)) : filled<T>(kNaN<T>);
    };
  }
};

template <class T>
struct TakeCorner {
  Batch corner, result;
  const Real<T>* extents;
  SHOAL_INLINE auto operator()(Index m) const {
    return [from = corner.matrix<T>(m), to = result.matrix<T>(m), scaling = Scaling<Real<T>>(extents[m])](
               int i, int j) { to.set(i, j, scaling.undo(from(i, j))); };
  }
};

}  // namespace

void expm_derivative(Context& context, const Exponential& whole, const Batch& direction) {
  const shoal_dtype dtype = whole.a.dtype;
  const int n = whole.a.rows;
  const auto step = [&](Chunk part, const Batch& joined, const Batch& sizes) {
    const Exponential p = part(whole);
    with_type(dtype, [&]<class T>() {
      auto* extents = sizes.elements<Real<T>>();
      for_crews(context, {p.a.count, nullptr, n}, MeasureDirection<T>{part(direction), extents});
      for_each_element(context, p.a, JoinBlocks<T>{p.a, part(direction), joined, extents});
      expm(context, {joined, joined, p.info});
      for_each_element(context, p.result, TakeCorner<T>{joined.block(0, n, n, n), p.result, extents});
    });
    flag_non_finite(context, p.result, Part::all, p.info, SHOAL_INFO_OVERFLOW);
    invalidate(context, p.result, p.info);
  };
  with_temporaries(context, whole.a.count, {Room{dtype, 2 * n, 2 * n}, Room{real_dtype(dtype), 1}}, step);
}

}  // namespace shoal::impl
