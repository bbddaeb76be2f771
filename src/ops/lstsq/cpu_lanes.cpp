// The QR driver with a matrix in each SIMD lane.
#include "cpu/lanes.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/methods.hpp"
#include "ops/lstsq/weights.hpp"

namespace shoal::impl {
namespace {

// Loads the columns of [A B], weighed. `roots` is work space for a column. Returns the shift of the roots.
template <class E, class R = Real<E>>
R load_system(const LeastSquares& p, cpu::Group group, Rows<E> a, R* roots) {
  const int m = p.a.rows, n = p.a.cols;
  const auto load = [&] {
    cpu::load(a, p.a.transposed(), group), cpu::load(Rows<E>{a[n], a.stride}, p.b.transposed(), group);
  };
  const auto weigh = [&](int first, int last) {
    Extent<R> extent;
    for (int j = first; j < last; ++j)
      for (int i = 0; i < m; ++i) extent.add(a[j][i] = weighed(a[j][i], roots[i]));
    return extent.value();
  };
  load();
  if (!p.weights) return 1;
  cpu::load(Rows<R>{roots, 1}, p.weights, group);
  for (int i = 0; i < m; ++i) roots[i] = root_of_weight(roots[i]);
  R least = weigh(0, n), largest = least;
  for (int j = n; j < n + p.b.cols; ++j) {
    const R extent = weigh(j, j + 1);
    least = smaller(least, extent), largest = larger(largest, extent);
  }
  const R shift = shift_of_roots(least, largest);
  if (!any(shift != R(1))) return shift;
  for (int i = 0; i < m; ++i) roots[i] = roots[i] * shift;
  load(), weigh(0, n + p.b.cols);
  return shift;
}

}  // namespace

template <Isa>
void lstsq_cpu_lanes(Context& context, const LeastSquares& p) {
  const int m = p.a.rows, n = p.a.cols, width = n + p.b.cols, stride = cpu::padded(m);
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    using R = Real<E>;
    const auto solve = [&](cpu::Group group, E* work) {
      R *powers = reinterpret_cast<R*>(work + width), *residuals = powers + width;
      const Rows<E> a = {work + 3 * Index{width}, stride}, b = {a[n], stride};
      const R shift = load_system(p, group, a, reinterpret_cast<R*>(a[width]));
      const R info = solve_by_qr(m, n, width, n, a, work, powers, residuals, p.rcond, shift);
      const R rank = select(info == R(0), R(Number<R>(n)), R(0));
      cpu::store_info(p.info, info, group);
      cpu::store(p.x.transposed(), b, group);
      if (p.residuals) cpu::store(p.residuals, Rows<R>{residuals, 1}, group);
      if (p.rank) cpu::store_integers(p.rank, &rank, group);
    };
    cpu::for_each_group<E>(context, p.a.count, width * (Index{stride} + 3) + p.weights.rows, 4.0 * m * width * (n + 4),
                           solve);
  });
}

template void lstsq_cpu_lanes<cpu::kIsa>(Context&, const LeastSquares&);

}  // namespace shoal::impl
