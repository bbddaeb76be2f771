// Systems that share their matrix, with a right-hand side in each SIMD lane and the triangle as plain numbers.
#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "math/divisor.hpp"
#include "math/scaling.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/solve_triangular/tuning.hpp"

namespace shoal::impl {
namespace {

template <class E, class T>
SHOAL_INLINE E in_every_lane(const T& x) {
  if constexpr (kIsComplex<T>) {
    return {Real<E>(x.re), Real<E>(x.im)};
  } else {
    return E(x);
  }
}

// Forward substitution, two rows at a time. An entry of y lies `step` after the one before.
template <class E, class T>
void substitute(const Matrix<T> a, int n, const Divisor<T>* divisors, E* y, int step) {
  const auto finish = [&](int i, const E& sum) __attribute__((always_inline)) {
    return y[i * step] = sum * in_every_lane<E>(divisors[i].inverse) * Real<E>(divisors[i].boost);
  };
  if (n % 2 == 1) finish(0, y[0]);
  for (int i = n % 2; i < n; i += 2) {
    checkpoint(n);
    E upper = y[i * step], lower = y[(i + 1) * step];
    for (int k = 0; k < i; ++k) {
      const E known = y[k * step];
      upper = mul_add(-in_every_lane<E>(a.get(i, k)), known, upper);
      lower = mul_add(-in_every_lane<E>(a.get(i + 1, k)), known, lower);
    }
    finish(i + 1, mul_add(-in_every_lane<E>(a.get(i + 1, i)), finish(i, upper), lower));
  }
}

template <class T>
void solve_in_lanes(Context& context, const TriangularSystem& s, const Batch& codes) {
  using E = cpu::Lanes<T, kIsComplex<T> ? 2 : 4>;
  using R = Real<E>;
  const int n = s.a.rows, together = kLanes<E> * kSharedTriangleGroups;
  const Index run = sharing(s.a), pieces = ceil_div(run, together);
  const Batch lower = s.upper ? s.a.reversed() : s.a;
  const auto solve = [&](Index item, std::byte* work) {
    const Index which = item / pieces, begin = which * run + item % pieces * together;
    const Matrix<T> a = lower.matrix<T>(begin);
    E* y = reinterpret_cast<E*>(work);
    auto* divisors = reinterpret_cast<Divisor<T>*>(y + n);
    for (int i = 0; i < n; ++i) divisors[i] = Divisor<T>::of(s.unit_diagonal ? T(1) : a.get(i, i));
    for (Index first = begin, end = smaller(begin + together, (which + 1) * run); first < end; first += kLanes<E>) {
      const cpu::Group group = {first, static_cast<int>(smaller<Index>(end - first, kLanes<E>))};
      Extent<R> extent;
      for (int col = 0; col < s.b.cols; ++col) {
        cpu::load(Rows<E>{y, 1}, s.b.block(0, col, n, 1), group);
        for (int i = 0; i < n; ++i) extent.add(y[i]);
        substitute(a, n, divisors, s.upper ? y + n - 1 : y, s.upper ? -1 : 1);
        cpu::store(s.x.block(0, col, n, 1), Rows<E>{y, 1}, group);
      }
      if (s.info == nullptr) continue;
      const R info = triangular_info(R(Number<E>(codes.elements()[which])), extent.probe == R(0));
      cpu::store_info(s.info, info, group);
      for (Index m = first; m < first + group.count && any(info != R(0)); ++m)
        if (s.info[m] != 0) fill_with_nan(s.x.matrix<T>(m), n, s.x.cols, Part::all);
    }
  };
  cpu::parallel_for(context, s.a.count / run * pieces, n * Index{sizeof(E) + sizeof(Divisor<T>)},
                    (n + 16.0) * n * s.b.cols * together / 16, solve);
}

}  // namespace

template <Isa>
void solve_shared_in_lanes(Context& context, const TriangularSystem& s, const Batch& codes) {
  with_type(s.a.dtype, [&]<class T>() { solve_in_lanes<T>(context, s, codes); });
}

template void solve_shared_in_lanes<cpu::kIsa>(Context&, const TriangularSystem&, const Batch&);

}  // namespace shoal::impl
