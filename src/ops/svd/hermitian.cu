// The SVD of a Hermitian matrix from its eigenpairs: A = Z diag(|w|) (Z sign(w))^H, in the order of |w|.
#include "math/scaling.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/eigh/eigh.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

// Copies the lower triangle of A over its excess.
template <class T>
struct CopyInRange {
  Batch a, to, excess;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool due) const {
    using R = Real<T>;
    const Matrix<T> from = a.matrix<T>(m), x = to.matrix<T>(m);
    const auto for_triangle = [&](auto f) {
      crew.for_each(0, due ? a.cols : 0, [&](int j) {
        SHOAL_UNROLL_BY(4)
        for (int i = j; i < a.rows; ++i) f(i, j);
      });
    };
    R extent = 0;
    for_triangle([&](int i, int j) { extent = larger(extent, largest_part(x(i, j) = from.hermitian(i, j))); });
    const R factor = Scaling<R>(crew.largest(extent)).excess();
    if (due && crew.rank() == 0) *excess.pointer<R>(m) = factor;
    if (crew.in_step(factor != 1)) for_triangle([&](int i, int j) { x(i, j) = x(i, j) / factor; });
  }
};

// Eigenvalue `source` has the k-th largest modulus. Those of a failed matrix are all NaN, and keep their order.
template <class R>
struct Order {
  Batch w, source, s;
  bool sort;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, values = w.matrix<R>(m)](int j, int /*col*/) {
      const R own = abs(values(j, 0));
      int k = sort ? 0 : j;
      for (int i = 0; sort && i < w.rows; ++i) k += i < j ? !(abs(values(i, 0)) < own) : abs(values(i, 0)) > own;
      source.matrix<std::int32_t>(m)(k, 0) = j;
      if (k < s.rows) s.matrix<R>(m)(k, 0) = own;
    };
  }
};

template <class T>
struct Gather {
  Batch z, w, source, to;
  bool with_signs;
  SHOAL_INLINE auto operator()(Index m) const {
    return [signs = with_signs, from = z.matrix<T>(m), values = w.matrix<Real<T>>(m),
            columns = source.matrix<std::int32_t>(m), x = to.matrix<T>(m)](int row, int col) {
      const int j = columns(col, 0);
      x.set(row, col, signs && values(j, 0) < 0 ? -from(row, j) : from(row, j));
    };
  }
};

template <class T>
void solve(Context& context, const SvdProblem& p) {
  const int n = p.a.rows;
  Iteration iteration = p.iteration;
  if (p.bidiagonal()) iteration.method = SHOAL_METHOD_TRIDIAGONAL;
  const auto step = [&](Chunk chunk, const Batch& w, const Batch& source, const Batch& z) {
    const SvdProblem part = chunk(p);
    if (p.excess) for_crews(context, {chunk.length, nullptr, n}, CopyInRange<T>{part.a, z, part.excess});
    eigh(context, {p.excess ? z : part.a, w, z, part.info, 0, iteration, p.sort});
    for_each_element(context, w, Order<Real<T>>{w, source, part.s, p.sort});
    if (p.u) for_each_element(context, part.u, Gather<T>{z, w, source, part.u, false});
    if (p.vh) for_each_element(context, part.vh.adjoint(), Gather<T>{z, w, source, part.vh.adjoint(), true});
  };
  with_temporaries(context, p.a.count, {{p.s.dtype, n}, {SHOAL_INT32, n}, {p.u || p.vh ? p.a.dtype : 0, n, n}}, step);
}

}  // namespace

void svd_through_eigh(Context& context, const SvdProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
