// svd with a matrix in each SIMD lane.
#include <algorithm>
#include <atomic>

#include "cpu/lanes.hpp"
#include "ops/svd/bidiagonal_qr.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/jacobi.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

// Runs method(triplets, spare) on each group. Returns whether it marked any matrix. A method takes the triplets by
// value, so that their sizes and addresses are not read again after each store.
template <class E, class Method>
bool solve(Context& context, const SvdProblem& p, Method method) {
  using R = Real<E>;
  std::atomic<bool> marked = context.querying;
  const double flops = 20.0 * p.a.rows * p.a.cols * (p.a.cols + 10);
  cpu::for_each_group<E>(context, p.a.count, LaneWork<E>::elements(p), flops, [&](cpu::Group group, E* memory) {
    const std::int32_t* marks = p.info + group.first;
    if (p.only_marked && std::count(marks, marks + group.count, kAgain) == 0) return;
    const LaneWork<E> work(p, memory);
    const auto t = work.triplets;
    cpu::load(t.u, p.a.transposed(), group);
    const Mask<R> graded = t.m <= kLargestGradedOrder ? is_graded<WholeColumns, R>(t.m, t.n, t.u) : Mask<R>{};
    if (any(graded) && !marked) marked = true;
    Outcome<R> outcome = method(t, work.spare);
    cpu::store_info(p.info, mark_graded(outcome.info, graded), group);
    if (p.excess) cpu::store(p.excess, Rows<R>{&outcome.excess, 1}, group);
    cpu::store(p.s, Rows<R>{t.s, 1}, group);
    if (p.u) cpu::store(p.u.transposed(), t.u, group);
    if (p.vh) cpu::store(p.vh.conjugate(), t.v, group);
  });
  return marked;
}

template <class E>
bool by_bidiagonal_qr(Context& context, const SvdProblem& p) {
  return solve<E>(context, p, [&](const auto t, E* spare) { return svd_by_bidiagonal_qr(t, p, spare); });
}

template <class E>
bool by_jacobi(Context& context, const SvdProblem& p) {
  return solve<E>(context, p, [&](const auto t, E* spare) {
    for (E* x = t.u[t.n]; x != t.u[t.u_cols]; ++x) *x = Real<E>(0);
    return svd_by_jacobi<WholeColumns>(t, p, spare);
  });
}

// The same for N x N matrices, with loops of constant length.
template <class E, int N>
bool by_jacobi(Context& context, const SvdProblem& p) {
  return solve<E>(context, p, [&](const auto& t, E* spare) {
    using Columns = E(*)[N | 1];
    const Triplets<Real<E>, Columns, Fixed<N>, Fixed<N>> fixed = {
        t.s,    reinterpret_cast<Columns>(t.u.data), reinterpret_cast<Columns>(t.v.data), {}, {}, {}, {}, t.has_u,
        t.has_v};
    return svd_by_jacobi<WholeColumns>(fixed, p, spare);
  });
}

}  // namespace

template <Isa>
bool svd_cpu_lanes(Context& context, const SvdProblem& p, bool jacobi) {
  return with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, kIsComplex<T> ? 1 : 2>;
    constexpr bool kTuned = !kIsComplex<T> && cpu::kIsa >= Isa::avx2;
    const int m = p.a.rows, n = p.a.cols;
    if (jacobi) {
      if constexpr (kTuned) {
        if (m == n && n == 3) return by_jacobi<E, 3>(context, p);
        if (m == n && n == 4) return by_jacobi<E, 4>(context, p);
      }
      return by_jacobi<E>(context, p);
    }
    if (kTuned && n <= kMostColumnsInFourRegisters)
      return by_bidiagonal_qr<std::conditional_t<kTuned, cpu::Lanes<T, 4>, E>>(context, p);
    if constexpr (cpu::kIsa == Isa::avx512) {
      if (n > kMostColumnsInTwoRegisters) return by_bidiagonal_qr<cpu::Lanes<T, 1>>(context, p);
    }
    return by_bidiagonal_qr<E>(context, p);
  });
}

template bool svd_cpu_lanes<cpu::kIsa>(Context&, const SvdProblem&, bool);

}  // namespace shoal::impl
