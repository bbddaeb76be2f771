// The matrix product with a matrix in each SIMD lane.
#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "ops/multiply/methods.hpp"

namespace shoal::impl {
namespace {

// Entries j ... j + kCount - 1 of a row of the result, with their sums in registers.
template <int kCount, class E>
SHOAL_INLINE void multiply_run(const Product& p, const E* a, Rows<E> b, E* c, int j) {
  using R = Real<E>;
  E sums[kCount];
  for (E& sum : sums) sum = R(0);
  for (int k = 0; k < p.a.cols; ++k) {
#pragma GCC unroll 4
    for (int l = 0; l < kCount; ++l) sums[l] = mul_add(a[k], b[k][j + l], sums[l]);
  }
#pragma GCC unroll 4
  for (int l = 0; l < kCount; ++l) {
    const E product = sums[l] * R(Number<R>(p.alpha));
    c[j + l] = p.beta == 0 ? product : mul_add(R(Number<R>(p.beta)), c[j + l], product);
  }
}

}  // namespace

template <Isa>
void multiply_cpu_lanes(Context& context, const Product& p) {
  with_type(p.c.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    const int m = p.c.rows, n = p.c.cols, k = p.a.cols, stride = cpu::padded(n);
    const Index elements = Index{m} * k + (Index{k} + m) * stride;
    cpu::for_each_group<E>(context, p.c.count, elements, double(m) * n * (k + 8), [&](cpu::Group group, E* work) {
      const Rows<E> a = {work, k}, b = {a[m], stride}, c = {b[k], stride};
      cpu::load(a, p.a, group), cpu::load(b, p.b, group);
      if (p.beta != 0) cpu::load(c, p.c, group);
      for (int i = 0; i < m; ++i) {
        checkpoint(Index{k} * n);
        int j = 0;
        for (; j + 4 <= n; j += 4) multiply_run<4>(p, a[i], b, c[i], j);
        for (; j < n; ++j) multiply_run<1>(p, a[i], b, c[i], j);
      }
      cpu::store(p.c, c, group);
    });
  });
}

template void multiply_cpu_lanes<cpu::kIsa>(Context&, const Product&);

}  // namespace shoal::impl
