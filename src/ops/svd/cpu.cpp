// svd with a matrix in each SIMD lane.
#include "cpu/lanes.hpp"
#include "ops/svd/bidiagonal_qr.hpp"
#include "ops/svd/jacobi.hpp"
#include "ops/svd/ways.hpp"

namespace shoal::impl {
namespace {

template <bool kJacobi, class E>
void solve_group(const SvdProblem& p, cpu::Group group, E* memory) {
  using R = Real<E>;
  const LaneWork<E> work(p, memory);
  const auto t = work.triplets;
  cpu::load(t.u, p.a.transposed(), group);
  if constexpr (kJacobi) {
    for (E* x = t.u[t.n]; x != t.u[t.u_cols]; ++x) *x = R(0);
    cpu::store_info(p.info, svd_by_jacobi<WholeColumns>(t, p, work.spare), group);
  } else {
    cpu::store_info(p.info, svd_by_bidiagonal_qr(t, p, work.spare), group);
  }
  cpu::store(p.s, Rows<R>{t.s, 1}, group);
  if (p.u) cpu::store(p.u.transposed(), t.u, group);
  if (p.vh) cpu::store(p.vh.conjugate(), t.v, group);
}

template <bool kJacobi, class E>
void solve(Context& context, const SvdProblem& p) {
  cpu::for_each_group<E>(context, p.a.count, LaneWork<E>::elements(p), 20.0 * p.a.rows * p.a.cols * (p.a.cols + 10),
                         [&](cpu::Group group, E* work) { solve_group<kJacobi>(p, group, work); });
}

}  // namespace

template <Isa>
void svd_cpu_lanes(Context& context, const SvdProblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    // Small matrices need four registers in flight; larger ones have their own parallelism, and should stay in cache.
    using Wide = cpu::Lanes<T, kIsComplex<T> ? 2 : 4>;
    using Narrow = cpu::Lanes<T, kIsComplex<T> ? 1 : 2>;
    if (p.jacobi()) return solve<true, Narrow>(context, p);
    if (p.a.cols <= 12) return solve<false, Wide>(context, p);
    solve<false, Narrow>(context, p);
  });
}

template void svd_cpu_lanes<cpu::kIsa>(Context&, const SvdProblem&);

}  // namespace shoal::impl
