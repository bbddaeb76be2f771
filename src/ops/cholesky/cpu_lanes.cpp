// cholesky with a matrix in each SIMD lane, in the interleaved layout of Kim et al., "Designing vector-friendly compact
// BLAS and LAPACK kernels", SC 2017.
#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "cpu/unrolled.hpp"
#include "math/dots.hpp"
#include "ops/cholesky/rows.hpp"
#include "ops/cholesky/tuning.hpp"

namespace shoal::impl {
namespace {

// l_ij = (a_ij - sum of l_ik conj(l_jk) over k < j) / l_jj, for kCount rows from i and columns [begin, end).
template <int kCount, class E>
SHOAL_INLINE void eliminate(Rows<E> a, const Real<E>* inverses, int i, int begin, int end) {
  for (int j = begin; j < end; ++j)
    subtract_dots<kCount, true>(Rows<E>{a[i], a.stride}, j, a[j], 0, j,
                                [&](const E& sum) __attribute__((always_inline)) { return sum * inverses[j]; });
}

// Everything unrolled, with each row in registers.
template <int kOrder, class E, class R = Real<E>>
SHOAL_INLINE void factor_small(Rows<E> a, CholeskyStatus<R>& status) {
  R inverses[kOrder];
  cpu::unrolled<kOrder>([&](auto i) __attribute__((always_inline)) {
    E row[kOrder];
    cpu::unrolled<kOrder>([&](auto j) __attribute__((always_inline)) { row[j] = j <= i ? a[i][j] : E(R(0)); });
    status.read(row, i);
    cpu::unrolled<i.value>([&](auto j) __attribute__((always_inline)) {
      cpu::unrolled<j.value>([&](auto k) __attribute__((always_inline)) { row[j] -= row[k] * conj(a[j][k]); });
      row[j] = row[j] * inverses[j];
    });
    inverses[i] = status.finish(row, i);
    cpu::unrolled<kOrder>([&](auto j) __attribute__((always_inline)) { a[i][j] = row[j]; });
  });
}

template <class E, class R = Real<E>>
SHOAL_INLINE void factor_rows(int n, Rows<E> a, R* inverses, CholeskyStatus<R>& status, bool keep_upper) {
  // The rows left over come first, where they are short.
  for (int first = 0, end = (n - 1) % kRowsTogether + 1; first < n; first = end, end += kRowsTogether) {
    checkpoint(Index{n} * n);
    for (int i = first; i < end; ++i) status.read(a[i], i);
    eliminate<kRowsTogether>(a, inverses, first, 0, first);
    for (int i = first; i < end; ++i) {
      eliminate<1>(a, inverses, i, first, i);
      inverses[i] = status.finish(a[i], i);
      for (int j = i + 1; j < n && !keep_upper; ++j) a[i][j] = E(R(0));
    }
  }
}

// kOrder is 0 if it is not known.
template <class E, int kOrder>
void factor_group(const CholeskyProblem& p, cpu::Group group, E* work) {
  using R = Real<E>;
  const int n = kOrder != 0 ? kOrder : p.a.rows;
  const Rows<E> a = {work + n, cpu::padded(n)};
  cpu::load(a, p.a, group, Part::lower);
  CholeskyStatus<R> status;
  if constexpr (kOrder != 0) {
    factor_small<kOrder>(a, status);
  } else {
    factor_rows(n, a, reinterpret_cast<R*>(work), status, p.keep_upper);
  }
  const R info = status.info();
  cpu::store_info(p.info, info, group);
  if (const Mask<R> failed = info != R(0); any(failed)) {
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < (p.keep_upper ? i + 1 : n); ++j) a[i][j] = select(failed, filled<E>(R(kNaN<R>)), a[i][j]);
  }
  cpu::store(p.factor, a, group, p.written());
}

template <class E, int kOrder = 0>
void factor(Context& context, const CholeskyProblem& p) {
  const int n = p.a.rows;
  cpu::for_each_group<E>(context, p.a.count, (Index{n} + 1) * cpu::padded(n), (n / 3.0 + 12) * n * n,
                         [&](cpu::Group group, E* work) { factor_group<E, kOrder>(p, group, work); });
}

}  // namespace

template <Isa>
void cholesky_cpu_lanes(Context& context, const CholeskyProblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    if constexpr (!kIsComplex<T> && cpu::kRegisterBytes > 16) {
      if (p.a.rows == 3) return factor<cpu::Lanes<T, 4>, 3>(context, p);
      if (p.a.rows == 4) return factor<cpu::Lanes<T, 4>, 4>(context, p);
    }
    if (p.a.rows <= kLargestCholeskyInTwoRegisters) return factor<cpu::Lanes<T, kIsComplex<T> ? 1 : 2>>(context, p);
    factor<cpu::Lanes<T, 1>>(context, p);
  });
}

template void cholesky_cpu_lanes<cpu::kIsa>(Context&, const CholeskyProblem&);

}  // namespace shoal::impl
