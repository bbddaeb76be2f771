// LU with a matrix in each SIMD lane.
#include "cpu/lanes.hpp"
#include "ops/lu/elimination.hpp"

namespace shoal::impl {
namespace {

template <class E>
void load_right_sides(Rows<E> x, const Elimination& p, cpu::Group group) {
  if (p.b) return cpu::load(x, p.b, group);
  for (int i = 0; i < p.x.rows; ++i)
    for (int j = 0; j < p.x.cols; ++j) x[i][j] = E(Real<E>(i == j));
}

template <class E>
void eliminate_group(const Elimination& p, cpu::Group group, E* __restrict work) {
  using I = LaneIndex<E>;
  const int rows = p.a.rows, cols = p.a.cols, steps = p.steps();
  const Rows<E> a = {work + steps, cpu::padded(cols)}, x = {a[rows], cpu::padded(p.x.cols)};
  I* pivots = reinterpret_cast<I*>(work);
  cpu::load(a, p.a, group);
  if (p.x) load_right_sides(x, p, group);
  const EntryRange<E> of_a(a, rows, cols), of_b(x, p.x.rows, p.x.cols);
  const Mask<E> finite = of_a.finite & of_b.finite;
  Mask<E> shrunk{};
  if (p.factored) {
    cpu::load_integers(pivots, p.pivots, group);
    for (int k = 0; k < steps; ++k) pivots[k] -= I(1);
    if (I marks; p.marks) cpu::load_integers(&marks, p.marks, group), shrunk = marks == I(kAgain);
  } else {
    if (p.x) scale_where<E>(shrunk = of_a.huge, a, rows, cols, kShrink<E>);
    eliminate<E>(a, rows, cols, pivots, p.pivoting);
  }

  const I info = elimination_info<E>(a, steps, finite);
  const Mask<E> failed = p.needs_regular() ? info != I(0) : !finite;
  cpu::store_info(p.info, info, group);
  if (p.x) {
    substitute_in_range<E>(a, rows, pivots, x, p.x.cols, p.transposed, shrunk, of_b.huge);
    spoil_where<E>(failed, x, rows, p.x.cols);
    cpu::store(p.x, x, group);
  } else {
    finish_factors<E>(a, rows, cols, pivots, failed);
    cpu::store(p.lu, a, group);
    cpu::store_integers(p.pivots, pivots, group);
  }
}

}  // namespace

template <Isa>
void lu_cpu_lanes(Context& context, const Elimination& p) {
  const Index elements = p.steps() + Index{p.a.rows} * cpu::padded(p.a.cols) + Index{p.x.rows} * cpu::padded(p.x.cols);
  const double flops = double(elements) * (p.steps() + 20);
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    cpu::for_each_group<E>(context, p.a.count, elements, flops,
                           [&](cpu::Group group, E* work) { eliminate_group(p, group, work); });
  });
}

template void lu_cpu_lanes<cpu::kIsa>(Context&, const Elimination&);

}  // namespace shoal::impl
