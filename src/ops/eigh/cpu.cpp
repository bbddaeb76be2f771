// eigh with a matrix in each SIMD lane.
#include "cpu/lanes.hpp"
#include "ops/eigh/conventions.hpp"
#include "ops/eigh/jacobi.hpp"
#include "ops/eigh/tridiagonal_ql.hpp"
#include "ops/eigh/ways.hpp"

namespace shoal::impl {
namespace {

template <bool kJacobi, class E>
void solve_group(auto n, const Eigenproblem& p, cpu::Group group, E* __restrict work) {
  using R = Real<E>;
  const bool vectors = bool(p.v);
  const int stride = cpu::padded(n);
  const Rows<E> a = {work + 5 * Index{n}, stride}, z = {kJacobi ? a[n] : a[0], stride};
  R* d = reinterpret_cast<R*>(work);
  cpu::load(a, p.a, group, Part::lower);
  const Scaling<R> scaling = scale_hermitian(n, a, d);
  Mask<R> converged;
  if constexpr (kJacobi) {
    converged = vectors ? jacobi<E, true>(n, a, d, z, p.iteration) : jacobi<E, false>(n, a, d, z, p.iteration);
  } else {
    R* e = reinterpret_cast<R*>(work + n);
    E* tau = work + 2 * Index{n};
    tridiagonalize(n, a, d, e, tau, tau + n);
    if (vectors) form_basis(n, a, tau);
    converged = diagonalize(n, vectors ? z : Rows<E>{}, d, e, reinterpret_cast<Mask<R>*>(work + 4 * Index{n}));
  }
  cpu::store_info(p.info, finish_eigenpairs(n, d, z, vectors, scaling, converged, p), group);
  cpu::store(p.w, Rows<R>{d + p.first, 1}, group);
  if (vectors) cpu::store(p.v.transposed(), Rows<E>{z[p.first], stride}, group);
}

template <bool kJacobi, class E>
void solve(Context& context, const Eigenproblem& p, auto n) {
  const Index elements = Index{n} * (5 + Index{cpu::padded(n)} * (kJacobi && p.v ? 2 : 1));
  cpu::for_each_group<E>(context, p.a.count, elements, 8.0 * n * n * (n + 10),
                         [&](cpu::Group group, E* work) { solve_group<kJacobi>(n, p, group, work); });
}

}  // namespace

template <Isa>
void eigh_cpu_lanes(Context& context, const Eigenproblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    // Small matrices need four registers in flight; larger ones have their own parallelism, and should stay in cache.
    using Wide = cpu::Lanes<T, kIsComplex<T> ? 2 : 4>;
    using Narrow = cpu::Lanes<T, kIsComplex<T> ? 1 : 2>;
    const int n = p.a.rows;
    if (p.jacobi()) return solve<true, cpu::Lanes<T, 1>>(context, p, n);
    if (n <= 16) return solve<false, Wide>(context, p, n);
    solve<false, Narrow>(context, p, n);
  });
}

template void eigh_cpu_lanes<cpu::kIsa>(Context&, const Eigenproblem&);

}  // namespace shoal::impl
