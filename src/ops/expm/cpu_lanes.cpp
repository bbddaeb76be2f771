// The exponential with a matrix in each SIMD lane.
#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "cpu/unrolled.hpp"
#include "ops/expm/in_memory.hpp"

namespace shoal::impl {
namespace {

template <int kRows, int kCols, class E>
SHOAL_INLINE void multiply_tile(auto n, Index stride, E* __restrict c, const E* a, const E* b, bool add) {
  E sums[kRows * kCols];
  const auto for_tile = [&](auto f) __attribute__((always_inline)) {
    cpu::unrolled<kRows * kCols>([&](auto t) __attribute__((always_inline)) { f(t / kCols, t % kCols, sums[t]); });
  };
  for_tile([&](int, int, E& sum) __attribute__((always_inline)) { sum = Real<E>(0); });
  for (int k = 0; k < n; ++k, ++a, b += stride)
    for_tile([&](int i, int j, E& sum) __attribute__((always_inline)) { sum = mul_add(a[i * stride], b[j], sum); });
  if (add) for_tile([&](int i, int j, E& sum) __attribute__((always_inline)) { sum += c[i * stride + j]; });
  for_tile([&](int i, int j, E& sum) __attribute__((always_inline)) { c[i * stride + j] = sum; });
}

// Calls f(first, Fixed<length>) for runs that cover n: long ones, and then what is left.
template <int kLong>
SHOAL_INLINE void for_runs(auto n, auto f) {
  int first = 0;
  for (; first + kLong <= n; first += kLong) f(first, Fixed<kLong>{});
  if (kLong > 2 && first + 2 <= n) f(first, Fixed<2>{}), first += 2;
  if (kLong > 1 && first < n) f(first, Fixed<1>{});
}

// The sums of a tile take half of the registers.
template <class E, class Order>
__attribute__((noinline)) void multiply_lanes(Order n, E* c, const E* a, const E* b, bool add) {
  constexpr int kLong = std::is_same_v<Order, Fixed<3>> ? 3 : 4, kCols = kIsComplex<E> ? 2 : kLong;
  constexpr int kRows = cpu::kIsa == Isa::avx512 || kLong == 3 ? kLong : 2;
  const Index stride = cpu::padded(n);
  for_runs<kRows>(n, [&](int i, auto rows) __attribute__((always_inline)) {
    checkpoint(Index{n} * n);
    for_runs<kCols>(n, [&](int j, auto cols) __attribute__((always_inline)) {
      multiply_tile<rows.value, cols.value>(n, stride, c + i * stride + j, a + i * stride, b + j, add);
    });
  });
}

template <class E>
void exponentiate_groups(Context& context, const Exponential& p, auto n) {
  const Index elements = Index{expm_work_rows(n)} * cpu::padded(n);
  cpu::for_each_group<E>(context, p.a.count, elements, 16.0 * n * n * (n + 4), [&](cpu::Group group, E* memory) {
    auto work = in_memory<AloneOnRows>(n, Rows<E>{memory, cpu::padded(n)},
                                       [n](Rows<E> c, Rows<E> a, Rows<E> b, bool add) __attribute__((always_inline)) {
                                         multiply_lanes(n, c.data, a.data, b.data, add);
                                       });
    cpu::load(work.matrix(0), p.a, group);
    cpu::store_info(p.info, exponentiate<E>(work), group);
    cpu::store(p.result, work.matrix(kResult), group);
  });
}

}  // namespace

template <Isa>
void expm_cpu_lanes(Context& context, const Exponential& p) {
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    if constexpr (!kIsComplex<T> && cpu::kRegisterBytes > 16) {
      if (p.a.rows == 3) return exponentiate_groups<E>(context, p, Fixed<3>{});
      if (p.a.rows == 4) return exponentiate_groups<E>(context, p, Fixed<4>{});
    }
    exponentiate_groups<E>(context, p, p.a.rows);
  });
}

template void expm_cpu_lanes<cpu::kIsa>(Context&, const Exponential&);

}  // namespace shoal::impl
