// The QR driver with a matrix in each SIMD lane.
#include <utility>

#include "cpu/householder_panels.hpp"
#include "cpu/lanes.hpp"
#include "ops/common/views.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/methods.hpp"
#include "ops/lstsq/weights.hpp"

namespace shoal::impl {
namespace {

// Brings the n heaviest rows to the top, in the lanes whose weights are far apart.
template <class E, class R = Real<E>>
void raise_heavy_rows(int m, int n, int width, Rows<E> a, R* roots) {
  using N = Number<E>;
  R least = kInfinity<R>, largest = 0;
  for (int i = 0; i < m; ++i) widen_range(least, largest, roots[i]);
  const Mask<R> stiff = are_far_apart(least, largest);
  for (int k = 0; k < n && any(stiff); ++k) {
    // The distance to the row is counted in two digits, since a float cannot hold every row number.
    constexpr int kBase = 1 << 15;
    R best = select(stiff, roots[k], R(kInfinity<R>)), digits[2] = {R(0), R(0)};
    for (int i = k + 1; i < m; ++i) {
      const Mask<R> heavier = best < roots[i];
      best = select(heavier, roots[i], best);
      const int low = (i - k) % kBase, high = (i - k) / kBase;
      digits[0] = select(heavier, R(N(low)), digits[0]), digits[1] = select(heavier, R(N(high)), digits[1]);
    }
    for (int lane = 0; lane < kLanes<E>; ++lane) {
      const auto in_lane = [&](auto& x, int part) -> N& { return reinterpret_cast<N*>(&x)[part * kLanes<E> + lane]; };
      const int other = k + int(in_lane(digits[0], 0)) + int(in_lane(digits[1], 0)) * kBase;
      std::swap(in_lane(roots[k], 0), in_lane(roots[other], 0));
      for (int j = 0; j < width && other != k; ++j)
        for (int part = 0; part < (kIsComplex<E> ? 2 : 1); ++part)
          std::swap(in_lane(a[j][k], part), in_lane(a[j][other], part));
    }
  }
}

// Loads the columns of [A B], weighs and scales them, and returns whether they are finite. `roots` is work space for a
// column.
template <class E, class R = Real<E>>
Mask<R> load_system(const LeastSquares& p, cpu::Group group, Rows<E> a, R* powers, R* roots, const R& shift) {
  const int m = p.a.rows, n = p.a.cols, width = n + p.b.cols;
  const bool broadcast = p.weights && is_shared(p.a);
  if (!broadcast) cpu::load(a, p.a.transposed(), group);
  cpu::load(Rows<E>{a[n], a.stride}, p.b.transposed(), group);
  if (p.weights) {
    cpu::load(Rows<R>{roots, 1}, p.weights, group);
    for (int i = 0; i < m; ++i) roots[i] = root_of_weight(roots[i]) * shift;
    const Matrix<Stored<E>> shared = p.a.matrix<Stored<E>>(group.first);
    for (int i = 0; broadcast && i < m; ++i) {
      const R root = roots[i];
      for (int j = 0; j < n; ++j) a[j][i] = weighed(convert<E>(shared.get(i, j)), root);
    }
    for (int j = broadcast ? n : 0; j < width; ++j)
      for (int i = 0; i < m; ++i) a[j][i] = weighed(a[j][i], roots[i]);
    raise_heavy_rows(m, n, width, a, roots);
  }
  return cpu::scale_long_columns(m, width, a, powers);
}

template <class R>
R find_shift(int n, int width, const R* powers, const Mask<R>& finite) {
  R least = *powers;
  for (int j = 1; j < n; ++j) least = larger(least, powers[j]);
  R largest = least;
  for (int j = n; j < width; ++j) least = smaller(least, powers[j]), largest = larger(largest, powers[j]);
  return shift_of_roots(least, select(finite, largest, R(kInfinity<R>)));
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
      R *roots = reinterpret_cast<R*>(a[width]), shift = 1;
      Mask<R> finite = load_system(p, group, a, powers, roots, shift);
      if (p.weights) shift = find_shift(n, width, powers, finite);
      if (any(shift != R(1))) finite = load_system(p, group, a, powers, roots, shift);
      cpu::factor_long_columns(m, width, n, a, work);
      const R info = substitute_back<E>(m, n, width, n, a, powers, residuals, p.rcond, finite, shift);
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
