// QR with a matrix in each SIMD lane.
#include "cpu/householder_panels.hpp"
#include "cpu/lanes.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {
namespace {

// One copy for both problems.
template <class E>
__attribute__((noinline, flatten)) void multiply_group(int m, int n, int steps, Rows<E> v, const E* tau, Rows<E> c,
                                                       ProductOfQ product) {
  multiply_columns(m, n, steps, v, tau, c, product);
}

// For a real matrix of order 3 or 4, loops of unknown length would cost as much as the arithmetic.
template <int kOrder, class E, class R = Real<E>>
__attribute__((flatten)) R factor_small(Rows<E> a, Rows<E> q) {
  constexpr Fixed<kOrder> n;
  E tau[kOrder];
  R powers[kOrder];
  const Mask<R> finite = scale_columns(n, n, a, powers);
  factor_columns(n, n, n, a, tau);
  const R info = qr_info<R>(finite, unscale_columns(n, n, a, powers, true));
  spoil(n * a.stride, a[0], info), spoil(n, tau, info);
  multiply_columns(n, n, n, a, tau, q, ProductOfQ::form_q);
  for (int j = 0; j < n; ++j) clear_below_diagonal(n, j, a[j], info);
  return info;
}

template <class E>
void factor_group(const QrProblem& p, cpu::Group group, E* work) {
  using R = Real<E>;
  const int m = p.a.rows, n = p.a.cols, steps = p.steps(), stride = cpu::padded(m);
  E* tau = work + n;
  R* powers = reinterpret_cast<R*>(work);
  const Rows<E> a = {tau + n, stride}, q = {a[n], stride};
  cpu::load(a, p.a.transposed(), group);
  if constexpr (!kIsComplex<E>) {
    if (m == n && (n == 3 || n == 4) && p.q) {
      cpu::store_info(p.info, n == 3 ? factor_small<3>(a, q) : factor_small<4>(a, q), group);
      return cpu::store(p.q.transposed(), q, group), cpu::store(p.r.transposed(), a, group);
    }
  }
  const Mask<R> finite = cpu::scale_long_columns(m, n, a, powers);
  cpu::factor_long_columns(m, n, steps, a, tau);
  const R info = qr_info<R>(finite, unscale_columns(m, n, a, powers, true));
  spoil(n + Index{n} * stride, tau, info);
  cpu::store_info(p.info, info, group);
  if (p.factors) {
    cpu::store(p.factors.transposed(), a, group);
    return cpu::store(p.tau, Rows<E>{tau, 1}, group);
  }
  if (p.q) {
    cpu::form_long_columns(m, p.q.cols, steps, a, tau, q, multiply_group<E>);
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
    multiply_group(m, n, steps, v, tau, c, p.adjoint ? ProductOfQ::q_adjoint : ProductOfQ::q);
    info = qr_info<R>(finite, unscale_columns(m, n, c, powers, false));
  } else {
    cpu::form_long_columns(m, n, steps, v, tau, c, multiply_group<E>);
    info = select(reflectors_are_finite(m, steps, v, tau), R(0), R(SHOAL_INFO_NOT_FINITE));
  }
  spoil(Index{n} * stride, c[0], info);
  cpu::store_info(p.info, info, group);
  cpu::store(p.result.transposed(), c, group);
}

// Products [begin, end) share their reflectors. Several groups of lanes go side by side, as the columns of one.
template <class E>
void reflect_run(const Reflection& p, Index begin, Index end, E* work) {
  using R = Real<E>;
  const int m = p.result.rows, n = p.result.cols, steps = p.steps(), stride = cpu::padded(m);
  const int most = ceil_div(kColumnGroup, n);
  E* tau = work + Index{most} * n;
  R* powers = reinterpret_cast<R*>(work);
  const Rows<E> v = {tau + steps, stride}, c = {v[steps], stride};
  cpu::load(v, p.factors.transposed(), {begin, 1}, Part::upper);
  cpu::load(Rows<E>{tau, 1}, p.tau, {begin, 1});
  const Mask<R> sound = reflectors_are_finite(m, steps, v, tau);
  for (Index first = begin; first < end; first += most * kLanes<E>) {
    const int groups = int(smaller<Index>(ceil_div(end - first, kLanes<E>), most));
    const auto for_each = [&](auto f) {
      for (int g = 0; g < groups; ++g) {
        const Index start = first + g * kLanes<E>;
        f(g, cpu::Group{start, int(smaller<Index>(end - start, kLanes<E>))}, Rows<E>{c[g * n], stride});
      }
    };
    Mask<R> finite[kColumnGroup];
    for_each([&](int g, cpu::Group group, Rows<E> own) {
      cpu::load(own, p.c.transposed(), group);
      finite[g] = scale_columns(m, n, own, powers + g * n) & sound;
    });
    multiply_group(m, groups * n, steps, v, tau, c, p.adjoint ? ProductOfQ::q_adjoint : ProductOfQ::q);
    for_each([&](int g, cpu::Group group, Rows<E> own) {
      const R info = qr_info<R>(finite[g], unscale_columns(m, n, own, powers + g * n, false));
      spoil(Index{n} * stride, own[0], info);
      cpu::store_info(p.info, info, group);
      cpu::store(p.result.transposed(), own, group);
    });
  }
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

template <Isa>
void reflect_shared_cpu_lanes(Context& context, const Reflection& p) {
  with_type(p.c.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    const Index run = shared_run(p), length = kSharedReflectorGroups * kLanes<E>, pieces = ceil_div(run, length);
    const Index columns = Index{ceil_div(kColumnGroup, p.c.cols)} * p.c.cols + p.steps();
    const double cost = 2.0 * kSharedReflectorGroups * p.c.rows * p.c.cols * (p.steps() + 4);
    cpu::parallel_for(context, p.c.count / run * pieces, columns * (cpu::padded(p.c.rows) + 1) * Index{sizeof(E)}, cost,
                      [&](Index item, std::byte* work) {
                        const Index start = item / pieces * run, begin = start + item % pieces * length;
                        reflect_run(p, begin, smaller(begin + length, start + run), reinterpret_cast<E*>(work));
                      });
  });
}

template void reflect_shared_cpu_lanes<cpu::kIsa>(Context&, const Reflection&);
template void qr_cpu_lanes<cpu::kIsa>(Context&, const QrProblem&);
template void reflect_cpu_lanes<cpu::kIsa>(Context&, const Reflection&);

}  // namespace shoal::impl
