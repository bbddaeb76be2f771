// eigh with a matrix in each SIMD lane.
#include "ops/common/eigen_lanes.hpp"
#include "ops/common/eigenpairs.hpp"
#include "ops/eigh/lane_householder.hpp"
#include "ops/eigh/lane_sorting.hpp"
#include "ops/eigh/methods.hpp"
#include "ops/eigh/tridiagonal_ql.hpp"

namespace shoal::impl {
namespace {

template <class E, class R = Real<E>>
R solve_by_ql(auto n, E* __restrict work, const Eigenproblem& p, bool fix_phase) {
  const bool vectors = bool(p.v);
  const Rows<E> a = {work + Index{EigenLanes<E>::kLists} * n, cpu::padded(n)};
  R *d = reinterpret_cast<R*>(work), *e = reinterpret_cast<R*>(work + n);
  E* tau = work + 2 * Index{n};
  R* origins = reinterpret_cast<R*>(work + 4 * Index{n});
  const auto [scaling, largest] = scale_hermitian(n, a, d);
  const Mask<R> graded = measure_rows(n, a, d, RowSizes<R>{largest}, e);
  if (any(graded)) sort_rows(n, a, d, graded, e, origins);
  tridiagonalize(n, a, d, e, tau, tau + n);
  if (vectors) form_basis(n, a, tau);
  const Mask<R> converged =
      EigenLanes<E>::defers(n, vectors)
          ? diagonalize(n, DeferredRotations<E>(n, a, reinterpret_cast<R*>(a[n])), d, e, graded)
          : diagonalize(n, DirectRotations<E, decltype(n)>{n, vectors ? a : Rows<E>{}}, d, e, graded);
  if (vectors && any(graded)) unsort_components(n, a, origins);
  return finish_eigenpairs(n, d, a, vectors, fix_phase, scaling, converged, p);
}

}  // namespace

template <class E>
Real<E> eigh_in_lanes(const EigenLanes<E>& lanes, const Eigenproblem& p, bool fix_phase) {
  const int n = lanes.n;
  E* work = reinterpret_cast<E*>(lanes.d);
  if constexpr (std::is_same_v<E, NarrowLanes<Stored<E>>>) {
    if (p.jacobi()) return solve_by_jacobi<E>(n, lanes.a, lanes.d, lanes.z, p, bool(p.v), fix_phase);
  } else if constexpr (!kIsComplex<E> && std::is_same_v<E, WideLanes<Stored<E>>>) {
    if (n == 3) return solve_by_ql(Fixed<3>{}, work, p, fix_phase);
    if (n == 4) return solve_by_ql(Fixed<4>{}, work, p, fix_phase);
  }
  return solve_by_ql(n, work, p, fix_phase);
}

// Taking their addresses here compiles the solvers that the fused kernels of other operations call.
template <class... T>
constexpr auto kSolvers =
    std::tuple(&eigh_in_lanes<NarrowLanes<T>>..., &eigh_in_lanes<SingleLanes<T>>...,
               &eigh_in_lanes<std::conditional_t<kHasWideLanes, WideLanes<T>, NarrowLanes<T>>>...);
__attribute__((used)) constexpr auto kCompiled = kSolvers<float, double, Complex<float>, Complex<double>>;

template <Isa>
void eigh_cpu_lanes(Context& context, const Eigenproblem& p) {
  with_eigen_lanes(context, p, 0, [&](const auto& lanes, cpu::Group group, auto* /*extra*/) {
    cpu::load(lanes.a, p.a, group, Part::lower);
    cpu::store_info(p.info, eigh_in_lanes(lanes, p, true), group);
    lanes.store(p, group);
  });
}

template void eigh_cpu_lanes<cpu::kIsa>(Context&, const Eigenproblem&);

}  // namespace shoal::impl
