// The generalized problem from the basic operations, and the padding of ragged results.
#include "core/scratch.hpp"
#include "ops/cholesky/cholesky.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/eigh/conventions.hpp"
#include "ops/eigh_generalized/ways.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {
namespace {

// The whole Hermitian matrix, with `padding` times the identity beyond its order.
template <class T>
struct Expand {
  Eigenproblem problem;
  Batch from, to;
  Real<T> padding;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, n = problem.order(m), x = from.matrix<T>(m), y = to.matrix<T>(m)](int i, int j) {
      y(i, j) = i < n && j < n ? x.hermitian(i, j) : T(i == j ? padding : 0);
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

struct FlagSizes {
  Eigenproblem problem;
  Batch sizes;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, n = *sizes.pointer<std::int32_t>(m)](int /*row*/, int /*col*/) {
      if (n <= 0 || n > problem.a.rows) problem.info[m] = n == 0 ? 0 : SHOAL_INFO_BAD_INDEX;
    };
  }
};

// Column k of `results` belongs to eigenvalue first + k.
template <class T>
struct Pad {
  Eigenproblem problem;
  Batch sizes, results;
  SHOAL_INLINE auto operator()(Index m) const {
    return [first = problem.first, n = *sizes.pointer<std::int32_t>(m), kept = problem.keeps(problem.info[m]),
            x = results.matrix<T>(m)](int i, int k) {
      if (!kept || i >= n || first + k >= n) x(i, k) = filled<T>(kept ? 0 : kNaN<T>);
    };
  }
};

template <class T>
void solve_chunk(Context& context, const Pencil& p) {
  const Eigenproblem& s = p.standard;
  const Index count = p.b.count;
  const int n = p.b.rows;
  const Temporary c(context, kDtype<T>, count, n, n), factors(context, p.factor_info ? 0 : kDtype<T>, count, n, n);
  const Temporary x(context, kDtype<T>, count, n, n, Layout::column_major);
  const Scratch reduced(context, 4 * count), solved(context, 4 * count), ignored(context, 4 * count);
  const auto solve = [&](const Batch& triangle, Part part, const Batch& right) {
    solve_triangular(context, triangle, right, right, ignored.get<std::int32_t>(), part);
  };

  const Batch l = factors ? Batch(factors) : p.b;
  clear_info(context, reduced.get<std::int32_t>(), count);
  for_each_element(context, c, Expand<T>{s, s.a, c, 0});
  flag_non_finite(context, c, Part::lower, reduced.get<std::int32_t>(), SHOAL_INFO_NOT_FINITE);
  if (factors) {
    for_each_element(context, l, Expand<T>{s, p.b, l, 1});
    cholesky(context, l, l, solved.get<std::int32_t>());
  }
  merge_info(context, factors ? dense_batch(solved.get(), SHOAL_INT32, count, 1, 1) : p.factor_info,
             reduced.get<std::int32_t>());
  if (p.itype == 1) {
    solve(l, Part::lower, c), solve(l, Part::lower, c.adjoint());
  } else {
    multiply(context, c, l, x), multiply(context, l.adjoint(), x, c);
  }

  Eigenproblem standard = s;
  Batch y = s.v ? x.block(0, 0, n, s.v.cols) : Batch{};
  standard.a = c, standard.v = y, standard.info = solved.get<std::int32_t>();
  if (s.sizes) fill(context, y, 0, 0);
  eigh(context, standard);
  if (y && p.itype != 3) solve(l.adjoint(), Part::upper, y);
  if (y && p.itype == 3) {
    const Batch product = c.transposed().block(0, 0, n, y.cols);
    multiply(context, l, y, product);
    y = product;
  }
  for_each_element(context, s.w.block(0, 0, larger(s.w.rows, 1), 1),
                   Conclude<T>{s, y, reduced.get<std::int32_t>(), standard.info});
  if (y) for_each_element(context, s.v, CopyVectors<T>{s, y});
}

}  // namespace

void pencil_composite(Context& context, const Pencil& pencil) {
  const Batch& b = pencil.b;
  const Index chunk = chunk_length(context, b.count, 3 * size_of(b.dtype) * b.rows * b.rows + 12);
  in_chunks(b.count, chunk, [&](Index first, Index length) {
    with_type(b.dtype, [&]<class T>() { solve_chunk<T>(context, pencil.slice(first, length)); });
  });
}

void pad_ragged_results(Context& context, const Eigenproblem& problem, const Batch& sizes) {
  for_each_element(context, sizes, FlagSizes{problem, sizes});
  for (const Batch& results : {problem.w.transposed(), problem.v})
    if (results)
      with_type(results.dtype, [&]<class T>() { for_each_element(context, results, Pad<T>{problem, sizes, results}); });
}

}  // namespace shoal::impl
