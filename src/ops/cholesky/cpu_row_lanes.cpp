// cholesky of one matrix at a time, with the SIMD lanes along the rows of L^T. Each row takes the products with those
// above it, in three sizes of block so that nearly all of them are tiles.
#include "cpu/wide_matrix.hpp"
#include "ops/cholesky/methods.hpp"
#include "ops/common/one_matrix.hpp"

namespace shoal::impl {
namespace {

constexpr int kBlock = 32, kTile = 4;

// Returns info.
template <class T>
int factor(const cpu::WideMatrix<T>& u, int n) {
  using Wide = cpu::WideMatrix<T>;
  using R = typename Wide::R;
  R numbers = Wide::lane_numbers();
  for (int i = 0; i < n; ++i) {
    const cpu::Span right = {i / Wide::kWidth, u.elements()};
    if (i % kBlock == 0) {
      checkpoint(Index{n} * n);
      u.template subtract_product<true>({i, smaller(i + kBlock, n)}, right, {0, i});
    } else if (i % kTile == 0) {
      u.template subtract_product<true>({i, smaller(i + kTile, n)}, right, {i - i % kBlock, i});
    } else {
      u.template subtract_product<true>({i, i + 1}, right, {i - i % kTile, i});
    }
    const Real<T> pivot = real(u.get(i, i)), root = sqrt(pivot);
    if (!(pivot > 0)) return i + 1;
    auto* row = u[i] + right.first;
    R inverse = 1 / root, diagonal = Real<T>(i % Wide::kWidth);
    row[0] = select(numbers > diagonal, row[0] * inverse, typename Wide::E(select(numbers == diagonal, R(root), R(0))));
    for (int v = 1; v < right.end - right.first; ++v) row[v] = row[v] * inverse;
  }
  return 0;
}

template <class T>
void factor_each(Context& context, const CholeskyProblem& p) {
  using Wide = cpu::WideMatrix<T>;
  const int n = p.a.rows;
  const Batch from = p.a.transposed(), to = p.factor.transposed();
  const double cost = double(n) * n * (n / 3.0 + 40) / Wide::kWidth;
  cpu::parallel_for(context, p.a.count, Wide::bytes(n, n), cost, [&](Index m, std::byte* memory) {
    const Wide u(memory, n, n);
    p.info[m] = u.load(from, m, Part::upper) ? factor(u, n) : SHOAL_INFO_NOT_FINITE;
    if (p.info[m] != 0) return fill_with_nan(p.factor.matrix<T>(m), n, n, p.written());
    // The elements on the diagonal reach into the other triangle.
    const Matrix<T> result = to.matrix<T>(m);
    for (int i = 0; i < n; ++i) {
      const int first = i / Wide::kWidth;
      for (int j = first * Wide::kWidth; p.keep_upper && j < i; ++j) u.set(i, j, result.get(i, j));
      for (int v = 0; !p.keep_upper && v < first; ++v) u[i][v] = typename Wide::R(0);
    }
    u.store(to, m, p.keep_upper ? Part::upper : Part::all);
  });
}

}  // namespace

template <Isa>
void cholesky_cpu_row_lanes(Context& context, const CholeskyProblem& p) {
  with_type(p.a.dtype, [&]<class T>() { factor_each<T>(context, p); });
}

template void cholesky_cpu_row_lanes<cpu::kIsa>(Context&, const CholeskyProblem&);

}  // namespace shoal::impl
