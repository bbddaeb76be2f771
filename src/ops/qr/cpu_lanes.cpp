// QR with a matrix in each SIMD lane.
#include "cpu/lanes.hpp"
#include "math/householder.hpp"
#include "ops/qr/methods.hpp"

namespace shoal::impl {
namespace {

// One copy for both problems.
template <class E>
__attribute__((noinline)) void multiply_group(int m, int n, int steps, Rows<E> v, const E* tau, Rows<E> c,
                                              Product product) {
  multiply_columns(m, n, steps, v, tau, c, product);
}

template <class E>
void factor_group(const QrProblem& p, cpu::Group group, E* work) {
  using R = Real<E>;
  const int m = p.a.rows, n = p.a.cols, steps = p.steps(), stride = cpu::padded(m);
  E* tau = work + n;
  R* powers = reinterpret_cast<R*>(work);
  const Rows<E> a = {tau + n, stride}, q = {a[n], stride};
  cpu::load(a, p.a.transposed(), group);
  const Mask<R> finite = scale_columns(m, n, a, powers);
  factor_columns(m, n, steps, a, tau);
  const R info = qr_info<R>(finite, unscale_columns(m, n, a, powers, true));
  spoil(n + Index{n} * stride, tau, info);
  cpu::store_info(p.info, info, group);
  if (p.factors) {
    cpu::store(p.factors.transposed(), a, group);
    return cpu::store(p.tau, Rows<E>{tau, 1}, group);
  }
  if (p.q) {
    multiply_group(m, p.q.cols, steps, a, tau, q, Product::form_q);
    cpu::store(p.q.transposed(), q, group);
  }
  for (int j = 0; j < steps; ++j) clear_below_diagonal(p.r.rows, j, a[j], info);
  cpu::store(p.r.transposed(), a, group);
}

template <class E>
void reflect_lanes(const Reflection& p, cpu::Group group, E* work) {
  using R = Real<E>;
  const int m = p.result.rows, n = p.result.cols, steps = p.steps(), stride = cpu::padded(m);
  E* tau = work + n;
  R* powers = reinterpret_cast<R*>(work);
  const Rows<E> v = {tau + steps, stride}, c = {v[steps], stride};
  cpu::load(v, p.factors.transposed(), group, Part::upper);
  cpu::load(Rows<E>{tau, 1}, p.tau, group);
  R info;
  if (p.c) {
    cpu::load(c, p.c.transposed(), group);
    const Mask<R> finite = scale_columns(m, n, c, powers) & reflectors_are_finite(m, steps, v, tau);
    multiply_group(m, n, steps, v, tau, c, p.adjoint ? Product::q_adjoint : Product::q);
    info = qr_info<R>(finite, unscale_columns(m, n, c, powers, false));
  } else {
    multiply_group(m, n, steps, v, tau, c, Product::form_q);
    info = select(reflectors_are_finite(m, steps, v, tau), R(0), R(SHOAL_INFO_NOT_FINITE));
  }
  spoil(Index{n} * stride, c[0], info);
  cpu::store_info(p.info, info, group);
  cpu::store(p.result.transposed(), c, group);
}

// Runs kernel(group, work) with room for `columns` columns and two vectors as long as a row.
template <class Kernel>
void for_groups(Context& context, const Batch& shape, Index columns, int steps, Kernel kernel) {
  with_type(shape.dtype, [&]<class T>() {
    const double flops = 4.0 * shape.rows * double(columns) * (steps + 4);
    cpu::for_each_group<cpu::Lanes<T, 1>>(context, shape.count, columns * (cpu::padded(shape.rows) + 2), flops, kernel);
  });
}

}  // namespace

template <Isa>
void qr_cpu_lanes(Context& context, const QrProblem& p) {
  for_groups(context, p.a, Index{p.a.cols} + p.q_cols(), p.steps(),
             [&](cpu::Group group, auto* work) { factor_group(p, group, work); });
}

template <Isa>
void reflect_cpu_lanes(Context& context, const Reflection& p) {
  for_groups(context, p.result, Index{p.result.cols} + p.steps(), p.steps(),
             [&](cpu::Group group, auto* work) { reflect_lanes(p, group, work); });
}

template void qr_cpu_lanes<cpu::kIsa>(Context&, const QrProblem&);
template void reflect_cpu_lanes<cpu::kIsa>(Context&, const Reflection&);

}  // namespace shoal::impl
