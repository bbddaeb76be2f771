// eig and schur with a matrix in each SIMD lane.
#include "cpu/lanes.hpp"
#include "ops/eig/solve.hpp"
#include "ops/eig/tuning.hpp"

namespace shoal::impl::eig {
namespace {

template <class E, class R = Real<E>>
void solve_group(const Problem& p, cpu::Group group, E* memory) {
  using C = Complex<R>;
  const int n = p.a.rows;
  const Work<E> w(n, p.goal(), memory);
  const R info = solve(Alone{}, w, OwnSteps{}, [&] { cpu::load(w.h, p.a, group); }), poison = poison_for(info);
  cpu::store_info(p.info, info, group);
  if (p.t) {
    for (int i = -n; i < n; ++i)
      for (int j = 0; j < n; ++j) w.h[i][j] += filled<E>(poison);
    cpu::store(p.t, w.h, group);
    return cpu::store(p.z, w.z(), group);
  }
  for (int k = 0; k < n; ++k) w.values[k] += filled<C>(poison);
  cpu::store(p.w, Rows<C>{w.values, 1}, group);
  if (!p.v) return;
  const Rows<C> v = {reinterpret_cast<C*>(w.h.data), n};
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) v[i][j] = vector_entry(w, i, j) + filled<C>(poison);
  cpu::store(p.v, v, group);
}

template <class E>
void solve_batch(Context& context, const Problem& p) {
  const int n = p.a.rows;
  // The complex vectors of a real matrix take the place of H and as much again.
  const Index elements = Work<E>::elements(n, p.goal()) + (p.v && !kIsComplex<E> ? Index{n} * n : 0);
  cpu::for_each_group<E>(context, p.a.count, elements, 30.0 * n * n * (n + 10),
                         [&](cpu::Group group, E* memory) { solve_group(p, group, memory); });
}

}  // namespace

template <Isa>
void in_cpu_lanes(Context& context, const Problem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    if constexpr (cpu::kIsa == Isa::avx512 && !kIsComplex<T>) {
      if (p.a.rows <= kLargestOrderInTwoRegisters) return solve_batch<cpu::Lanes<T, 2>>(context, p);
    }
    solve_batch<cpu::Lanes<T, 1>>(context, p);
  });
}

template void in_cpu_lanes<cpu::kIsa>(Context&, const Problem&);

}  // namespace shoal::impl::eig
