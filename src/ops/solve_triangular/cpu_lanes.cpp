// solve_triangular with a system in each SIMD lane.
#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "math/dots.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/solve_triangular/diagonal.hpp"

namespace shoal::impl {
namespace {

constexpr int kColumnsAtOnce = 16;

// The rows of y are right-hand sides: x_j = (b_j - sum of a_jk x_k over the k solved so far) / a_jj.
template <int kCount, class E>
void substitute(int n, Rows<E> a, const Divisor<E>* divisors, bool upper, Rows<E> y, Extent<Real<E>>& extent) {
  for (int step = 0; step < n; ++step) {
    const int j = upper ? n - 1 - step : step, begin = upper ? j + 1 : 0;
    for (int r = 0; r < kCount; ++r) extent.add(y[r][j]);
    subtract_dots<kCount, false>(y, j, a[j], begin, begin + step,
                                 [&](const E& sum) __attribute__((always_inline)) { return sum / divisors[j]; });
  }
}

template <class E>
void solve_group(const TriangularSystem& s, cpu::Group group, E* work) {
  using R = Real<E>;
  const int n = s.a.rows, stride = cpu::padded(n);
  auto* divisors = reinterpret_cast<Divisor<E>*>(work);
  const Rows<E> a = {work + 2 * Index{n}, stride}, y = {a[n], stride};
  cpu::load(a, s.a, group, s.triangle());
  const R info_of_a = invert_diagonal(n, a, divisors, s);

  Extent<R> extent;
  for (int first = 0; first < s.b.cols; first += kColumnsAtOnce) {
    checkpoint(Index{n} * n);
    const int width = smaller(s.b.cols - first, kColumnsAtOnce);
    cpu::load(y, s.b.block(0, first, n, width).transposed(), group);
    int r = 0;
    for (; r + kRowsTogether <= width; r += kRowsTogether)
      substitute<kRowsTogether, E>(n, a, divisors, s.upper, {y[r], stride}, extent);
    for (; r < width; ++r) substitute<1, E>(n, a, divisors, s.upper, {y[r], stride}, extent);
    cpu::store(s.x.block(0, first, n, width).transposed(), y, group);
  }

  if (s.info == nullptr) return;
  const R info = triangular_info(info_of_a, extent.probe == R(0));
  cpu::store_info(s.info, info, group);
  if (!any(info != R(0))) return;
  for (Index m = group.first; m < group.first + group.count; ++m)
    if (s.info[m] != 0) fill_with_nan(s.x.matrix<Stored<E>>(m), n, s.x.cols, Part::all);
}

}  // namespace

template <Isa>
void solve_triangular_cpu_lanes(Context& context, const TriangularSystem& s) {
  with_type(s.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    const int n = s.a.rows;
    const Index elements = (Index{n} + 2 + smaller(s.b.cols, kColumnsAtOnce)) * cpu::padded(n);
    cpu::for_each_group<E>(context, s.a.count, elements, (n + 8.0) * n * (s.b.cols + 4),
                           [&](cpu::Group group, E* work) { solve_group(s, group, work); });
  });
}

template void solve_triangular_cpu_lanes<cpu::kIsa>(Context&, const TriangularSystem&);

}  // namespace shoal::impl
