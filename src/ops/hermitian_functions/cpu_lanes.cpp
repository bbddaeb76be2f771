// Matrix functions with a matrix in each SIMD lane.
#include "cpu/elementary.hpp"
#include "ops/common/eigen_lanes.hpp"
#include "ops/hermitian_functions/spectrum.hpp"

namespace shoal::impl {

template <Isa>
void function_cpu_lanes(Context& context, const MatrixFunction& p) {
  const Eigenproblem& s = p.spectrum;
  const int n = s.a.rows, stride = cpu::padded(n);
  with_eigen_lanes(context, s, Index{n} * (stride + 1),
                   [&]<class E>(const EigenLanes<E>& lanes, cpu::Group group, E* extra) {
                     const Rows<E> result = {extra, stride};
                     cpu::load(lanes.a, s.a, group, Part::lower);
                     const Real<E> info = map_spectrum(n, n, lanes.d, lanes.d, p.f, eigh_in_lanes(lanes, s, false));
                     rebuild_lane(n, result, lanes.d, lanes.z, result[n], info);
                     cpu::store_info(s.info, info, group);
                     cpu::store(s.v, result, group);
                   });
}

template void function_cpu_lanes<cpu::kIsa>(Context&, const MatrixFunction&);

}  // namespace shoal::impl
