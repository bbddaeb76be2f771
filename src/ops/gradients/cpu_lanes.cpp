// Cholesky's gradient with a matrix in each SIMD lane.
#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "ops/gradients/methods.hpp"

namespace shoal::impl {
namespace {

// x - sum of conj(l(k, i)) y(k) over i < k < n, where entry k of y lies at y[k * step].
template <class E>
SHOAL_INLINE E minus_later(E x, int n, Rows<E> l, int i, const E* y, int step) {
  for (int k = i + 1; k < n; ++k) x = mul_add(-conj(l[k][i]), y[Index{k} * step], x);
  return x;
}

template <class E>
void solve_group(const CholeskyGradient& p, cpu::Group group, E* work) {
  using R = Real<E>;
  const int n = p.a.rows, stride = cpu::padded(n);
  R* inverses = reinterpret_cast<R*>(work);
  const Rows<E> l = {work + n, stride}, x = {l[n], stride};
  cpu::load(l, p.a, group, Part::lower);
  cpu::load(x, p.g, group, Part::lower);

  // M / 2. Row i needs only the rows of G from i on, and its mirror image lies above those.
  for (int i = 0; i < n; ++i) {
    checkpoint(Index{n} * n);
    inverses[i] = R(1) / real(l[i][i]);
    for (int j = 0; j <= i; ++j) {
      const E entry = minus_later(x[i][j] * -real(l[i][i]), n, l, i, x[0] + j, stride) * R(-0.5);
      x[j][i] = conj(entry), x[i][j] = i == j ? E(real(entry)) : entry;
    }
  }
  // Z = L^-H M / 2
  for (int i = n - 1; i >= 0; --i) {
    checkpoint(Index{n} * n);
    for (int j = 0; j < n; ++j) x[i][j] = minus_later(x[i][j], n, l, i, x[0] + j, stride) * inverses[i];
  }
  // Row j of the result is the adjoint of L^-H times that of row j of Z. Its entries from j on suffice.
  for (int j = 0; j < n; ++j)
    for (int i = j; i < n; ++i) x[j][i] = conj(x[j][i]);
  for (int i = n - 1; i >= 0; --i) {
    checkpoint(Index{n} * n);
    for (int j = 0; j <= i; ++j) x[j][i] = minus_later(x[j][i], n, l, i, x[j], 1) * inverses[i];
  }
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) x[i][j] = x[j][i], x[j][i] = conj(x[j][i]);
    x[i][i] = real(x[i][i]);
  }
  cpu::store(p.gradient, x, group);
}

}  // namespace

template <Isa>
void cholesky_gradient_cpu_lanes(Context& context, const CholeskyGradient& p) {
  const Index n = p.a.rows;
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    cpu::for_each_group<E>(context, p.a.count, (2 * n + 1) * cpu::padded(p.a.rows),
                           (2.0 * double(n) + 16) * double(n * n),
                           [&](cpu::Group group, E* work) { solve_group(p, group, work); });
  });
}

template void cholesky_gradient_cpu_lanes<cpu::kIsa>(Context&, const CholeskyGradient&);

}  // namespace shoal::impl
