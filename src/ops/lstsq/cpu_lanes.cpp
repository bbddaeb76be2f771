// The QR driver with a matrix in each SIMD lane.
#include "cpu/lanes.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/methods.hpp"

namespace shoal::impl {

template <Isa>
void lstsq_cpu_lanes(Context& context, const LeastSquares& p) {
  const int m = p.a.rows, n = p.a.cols, width = n + p.b.cols, stride = cpu::padded(m);
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    using R = Real<E>;
    const auto solve = [&](cpu::Group group, E* work) {
      R *powers = reinterpret_cast<R*>(work + width), *residuals = powers + width;
      const Rows<E> a = {work + 3 * Index{width}, stride}, b = {a[n], stride};
      cpu::load(a, p.a.transposed(), group), cpu::load(b, p.b.transposed(), group);
      const R info = solve_by_qr(m, n, width, n, a, work, powers, residuals, p.rcond);
      const R rank = select(info == R(0), R(Number<R>(n)), R(0));
      cpu::store_info(p.info, info, group);
      cpu::store(p.x.transposed(), b, group);
      if (p.residuals) cpu::store(p.residuals, Rows<R>{residuals, 1}, group);
      if (p.rank) cpu::store_integers(p.rank, &rank, group);
    };
    cpu::for_each_group<E>(context, p.a.count, width * (Index{stride} + 3), 4.0 * m * width * (n + 4), solve);
  });
}

template void lstsq_cpu_lanes<cpu::kIsa>(Context&, const LeastSquares&);

}  // namespace shoal::impl
