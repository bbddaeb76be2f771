// Matrix functions with a matrix in each SIMD lane.
#include "cpu/elementary.hpp"
#include "ops/common/eigen_lanes.hpp"
#include "ops/hermitian_functions/spectrum.hpp"

namespace shoal::impl {
namespace {

// map_spectrum on the eigenvalues d of a group. `work` has room for n numbers.
template <class R>
R map_group(int n, R* d, const Functions& f, cpu::Group group, const R& solved, Number<R>* work) {
  using N = Number<R>;
  if (!f.powers) {
    R floor = N(f.common.floor);
    if (f.floors) cpu::load(Rows<R>{&floor, 1}, f.floors, group), floor = f.common.checked(floor);
    return map_spectrum(n, n, d, d, f.common, floor, solved);
  }
  // Each power has a domain of its own, and the C library takes one lane at a time in any case.
  R info = solved;
  N *codes = reinterpret_cast<N*>(&info), *values = reinterpret_cast<N*>(d);
  for (int l = 0; l < kLanes<R>; ++l) {
    const ScalarFunction own = f.at<N>(group.first + smaller(l, group.count - 1));
    for (Index k = 0; k < n; ++k) work[k] = values[k * kLanes<R> + l];
    codes[l] = map_spectrum(n, n, work, work, own, N(own.floor), codes[l]);
    for (Index k = 0; k < n; ++k) values[k * kLanes<R> + l] = work[k];
  }
  return info;
}

}  // namespace

template <Isa>
void function_cpu_lanes(Context& context, const MatrixFunction& p) {
  const Eigenproblem& s = p.spectrum;
  const int n = s.a.rows, stride = cpu::padded(n);
  with_eigen_lanes(
      context, s, Index{n} * (stride + 1), [&]<class E>(const EigenLanes<E>& lanes, cpu::Group group, E* extra) {
        const Rows<E> result = {extra, stride};
        cpu::load(lanes.a, s.a, group, Part::lower);
        const Real<E> info =
            map_group(n, lanes.d, p.f, group, eigh_in_lanes(lanes, s, false), reinterpret_cast<Number<E>*>(extra));
        if (n == 3) {
          E scaled[3];
          rebuild_lane(Fixed<3>{}, result, lanes.d, lanes.z, scaled, info);
        } else
          rebuild_lane(n, result, lanes.d, lanes.z, result[n], info);
        cpu::store_info(s.info, info, group);
        cpu::store(s.v, result, group);
      });
}

template void function_cpu_lanes<cpu::kIsa>(Context&, const MatrixFunction&);

}  // namespace shoal::impl
