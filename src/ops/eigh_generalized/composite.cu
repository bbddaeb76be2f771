// The generalized problem from the basic operations.
#include "math/conventions.hpp"
#include "ops/cholesky/cholesky.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/eigh_generalized/methods.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {
namespace {

// The whole Hermitian or triangular matrix, with `padding` times the identity beyond its order.
template <class T>
struct Expand {
  Eigenproblem problem;
  Batch from, to;
  Real<T> padding;
  bool triangular = false;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, n = problem.order(m), x = from.matrix<T>(m), y = to.matrix<T>(m)](int i, int j) {
      y(i, j) = i < n && j < (triangular ? i + 1 : n) ? x.hermitian(i, j) : T(i == j ? padding : 0);
    };
  }
};

// Sets info, and gives vector k its phase. `vectors` is column-major.
template <class T>
struct Conclude {
  Eigenproblem problem;
  Batch vectors;
  const std::int32_t *reduced, *solved;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, n = problem.order(m)](int k, int /*col*/) {
      if (n == 0) return;
      const std::int32_t info = pencil_info(reduced[m], solved[m]);
      const Real<T> poison = problem.keeps(info) ? 0 : kNaN<T>;
      if (k == 0) problem.info[m] = info;
      if (k >= smaller(problem.w.rows, n - problem.first)) return;
      problem.w.matrix<Real<T>>(m)(k, 0) += poison;
      if (vectors) finish_vector(n, &vectors.matrix<T>(m)(0, k), poison);
    };
  }
};

template <class T>
struct CopyVectors {
  Eigenproblem problem;
  Batch vectors;
  SHOAL_INLINE auto operator()(Index m) const {
    return [n = problem.order(m), x = vectors.matrix<T>(m), y = problem.v.matrix<T>(m)](int i, int k) {
      if (i < n) y.set(i, k, x(i, k));
    };
  }
};

struct Buffers {
  Batch c, factors, x;  // `factors` is absent if the pencil's b is prepared; `x` is column-major
  Batch reduced, solved;
};

template <class T>
void solve_chunk(Context& context, const Pencil& p, const Buffers& buffers) {
  const auto& [c, factors, x, reduced, solved] = buffers;
  const Eigenproblem& s = p.standard;
  const int n = p.b.rows;
  const auto solve = [&](const Batch& triangle, Part part, const Batch& right) {
    solve_triangular(context, triangle, right, right, nullptr, part);
  };

  const Batch l = factors ? factors : p.b;
  fill(context, reduced, 0, 0);
  for_each_element(context, c, Expand<T>{s, s.a, c, 0});
  flag_non_finite(context, c, Part::lower, reduced.elements(), SHOAL_INFO_NOT_FINITE);
  if (factors) prepare_factor(context, p, l, solved.elements());
  merge_info(context, factors ? solved : p.factor_info, reduced.elements());
  if (p.itype == 1) {
    solve(l, Part::lower, c), solve(l, Part::lower, c.adjoint());
  } else {
    multiply(context, c, l, x), multiply(context, l.adjoint(), x, c);
  }

  Eigenproblem standard = s;
  Batch y = s.v ? x.block(0, 0, n, s.v.cols) : Batch{};
  standard.a = c, standard.v = y, standard.info = solved.elements();
  if (s.sizes) fill(context, y, 0, 0);
  eigh(context, standard);
  if (y && p.itype != 3) solve(l.adjoint(), Part::upper, y);
  if (y && p.itype == 3) {
    const Batch product = c.transposed().block(0, 0, n, y.cols);
    multiply(context, l, y, product);
    y = product;
  }
  for_each_element(context, s.w.block(0, 0, larger(s.w.rows, 1), 1),
                   Conclude<T>{s, y, reduced.elements(), standard.info});
  if (y) for_each_element(context, s.v, CopyVectors<T>{s, y});
}

}  // namespace

void prepare_factor(Context& context, const Pencil& p, const Batch& l, std::int32_t* info) {
  with_type(l.dtype, [&]<class T>() {
    for_each_element(context, l, Expand<T>{p.standard, p.b, l, 1, p.factored});
    // A zero on the diagonal of L makes the minors of B singular from that order on.
    p.factored ? check_triangles(context, {l}, info) : cholesky(context, l, l, info);
  });
}

void pencil_composite(Context& context, const Pencil& p) {
  const Room square = {p.b.dtype, p.b.rows, p.b.rows}, factor = p.factor_info ? Room{} : square;
  const auto step = [&](Chunk part, const auto&... buffers) {
    const Buffers all = {buffers...};
    with_type(p.b.dtype, [&]<class T>() { solve_chunk<T>(context, part(p), all); });
  };
  with_temporaries(context, p.b.count, {square, factor, room_by_columns(p.b), kOneInteger, kOneInteger}, step,
                   square.bytes() - factor.bytes() + kOneInteger.bytes());
}

}  // namespace shoal::impl
