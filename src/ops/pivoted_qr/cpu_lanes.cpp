// Pivoted QR with a matrix in each SIMD lane.
#include "cpu/householder_panels.hpp"
#include "cpu/lanes.hpp"
#include "ops/pivoted_qr/methods.hpp"
#include "ops/pivoted_qr/pivoting.hpp"

namespace shoal::impl {
namespace {

constexpr int kLists = 4;

template <class E>
__attribute__((noinline, flatten)) void form_group(int m, int n, int steps, Rows<E> v, const E* tau, Rows<E> q,
                                                   ProductOfQ /*product*/) {
  multiply_columns(m, n, steps, v, tau, q, ProductOfQ::form_q);
}

template <class E>
void factor_group(const PivotedQr& p, cpu::Group group, E* work) {
  using R = Real<E>;
  const int m = p.a.rows, n = p.a.cols, steps = p.steps(), stride = cpu::padded(m);
  const auto list = [&](Index k) { return reinterpret_cast<R*>(work + k * n); };
  const ColumnLists<R> lists = {list(1), list(2), list(3)};
  const Rows<E> tau = {work, 1}, a = {work + Index{kLists} * n, stride}, q = {a[n], stride};
  cpu::load(a, p.a.transposed(), group);
  const R info = factor_with_pivots<E>(m, n, steps, a, tau.data, lists);
  cpu::store_info(p.info, info, group);
  cpu::store_integers(p.permutation, lists.origins, group);
  if (p.factors) return cpu::store(p.factors.transposed(), a, group), cpu::store(p.tau, tau, group);
  if (p.q) {
    cpu::form_long_columns(m, p.q.cols, steps, a, tau.data, q, form_group<E>);
    cpu::store(p.q.transposed(), q, group);
  }
  for (int j = 0; j < steps; ++j) clear_below_diagonal(p.r.rows, j, a[j], info);
  cpu::store(p.r.transposed(), a, group);
}

}  // namespace

template <Isa>
void pivoted_cpu_lanes(Context& context, const PivotedQr& p) {
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    const Index columns = Index{p.a.cols} + p.q_cols();
    cpu::for_each_group<E>(context, p.a.count, columns * (cpu::padded(p.a.rows) + kLists),
                           6.0 * p.a.rows * double(columns) * (p.steps() + 4),
                           [&](cpu::Group group, E* work) { factor_group(p, group, work); });
  });
}

template void pivoted_cpu_lanes<cpu::kIsa>(Context&, const PivotedQr&);

}  // namespace shoal::impl
