// The generalized problem with a pencil in each SIMD lane.
#include "ops/common/eigen_lanes.hpp"
#include "ops/eigh_generalized/reduction.hpp"

namespace shoal::impl {

template <Isa>
void pencil_cpu_lanes(Context& context, const Pencil& p) {
  const Eigenproblem& s = p.standard;
  const int n = s.a.rows, stride = cpu::padded(n);
  with_eigen_lanes(
      context, s, Index{n} * (stride + 1), [&]<class E>(const EigenLanes<E>& lanes, cpu::Group group, E* extra) {
        using R = Real<E>;
        const Rows<E> l = {extra, stride};
        R* inverse = reinterpret_cast<R*>(l[n]);
        R factor_info = 0;
        if (p.factor_info) cpu::load_integers(&factor_info, p.factor_info, group);
        cpu::load(lanes.a, s.a, group, Part::lower), cpu::load(l, p.b, group, Part::lower);
        const R prepared = prepare_lane(n, lanes.a, l, inverse, p, factor_info),
                solved = eigh_in_lanes(lanes, s, false);
        cpu::store_info(s.info, conclude_lane(n, lanes.d, lanes.z, bool(s.v), l, inverse, p, prepared, solved), group);
        lanes.store(s, group);
      });
}

template void pencil_cpu_lanes<cpu::kIsa>(Context&, const Pencil&);

}  // namespace shoal::impl
