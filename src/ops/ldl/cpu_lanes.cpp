// ldl_factor with a matrix in each SIMD lane.
#include <algorithm>

#include "cpu/lanes.hpp"
#include "ops/ldl/lanes.hpp"
#include "ops/ldl/methods.hpp"

namespace shoal::impl {
namespace {

template <class E>
using Factorization = LaneLdl<E, int, StoredTriangle<E>>;

template <class E>
void factor_group(const LdlProblem& p, cpu::Group group, E* work) {
  using R = Real<E>;
  const LdlFormat format = p.format;
  const int n = format.n;
  const Rows<E> stored = {work + n, cpu::padded(n)};
  const StoredTriangle<E> a(stored.data, stored.stride, 1, format);
  R* pivots = reinterpret_cast<R*>(work);
  cpu::load(stored, p.a, group, format.triangle());
  const R info =
      Factorization<E>(n, a, format, reinterpret_cast<typename Factorization<E>::Row*>(stored[n])).factor(pivots);

  for (int i = 0; i < n; ++i)
    for (int j = i + 1; j < n; ++j) a(i, j) = E(R(0));
  if (const Mask<R> failed = info < R(0); any(failed)) {
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < n; ++j) a(i, j) = select(failed, filled<E>(R(kNaN<R>)), a(i, j));
  }
  if (format.upper) std::reverse(pivots, pivots + n);
  cpu::store(p.ld, stored, group);
  cpu::store_integers(p.pivots, pivots, group);
  cpu::store_info(p.info, info, group);
}

}  // namespace

template <Isa>
void ldl_cpu_lanes(Context& context, const LdlProblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    const int n = p.format.n;
    const Index per_row =
        1 + Index{cpu::padded(n)} + Index{ceil_div(sizeof(typename Factorization<E>::Row), sizeof(E))};
    cpu::for_each_group<E>(context, p.a.count, n * per_row, (2.0 * n + 30) * n * n,
                           [&](cpu::Group group, E* work) { factor_group(p, group, work); });
  });
}

template void ldl_cpu_lanes<cpu::kIsa>(Context&, const LdlProblem&);

}  // namespace shoal::impl
