// Matrix functions with a matrix in each SIMD lane.
#include "cpu/elementary.hpp"
#include "ops/eigh/cpu_solver.hpp"
#include "ops/hermitian_functions/spectrum.hpp"

namespace shoal::impl {

template <Isa>
void function_cpu_lanes(Context& context, const MatrixFunction& p) {
  const Eigenproblem& s = p.spectrum;
  const int n = s.a.rows, stride = cpu::padded(n);
  with_lane_solver(context, s, Index{n} * (stride + 1),
                   [&]<class E>(const LaneSolver<E>& solver, cpu::Group group, E* extra) {
                     const Rows<E> result = {extra, stride};
                     cpu::load(solver.a, s.a, group, Part::lower);
                     const Real<E> info = map_spectrum(n, n, solver.d, p.f, solver.solve(s, false));
                     rebuild_lane(n, result, solver.d, solver.z, result[n], info);
                     cpu::store_info(s.info, info, group);
                     cpu::store(s.v, result, group);
                   });
}

template void function_cpu_lanes<cpu::kIsa>(Context&, const MatrixFunction&);

}  // namespace shoal::impl
