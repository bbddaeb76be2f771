// The work space of the eigensolver in CPU lanes, for eigh and for the kernels that fuse more around it.
#pragma once

#include "cpu/lanes.hpp"
#include "cpu/row_rotations.hpp"
#include "ops/common/eigenproblem.hpp"

namespace shoal::impl {

template <class E>
struct EigenLanes {
  using R = Real<E>;
  static constexpr int kLists = 5;

  int n;
  R* d;
  Rows<E> a, z;

  // Above order 14, halving the rotations' arithmetic outweighs two more divisions for each (Zen 4).
  SHOAL_INLINE static bool defers(int n, bool vectors) { return vectors && n > 14 && kLanes<E> > 1; }
  static Index elements(const Eigenproblem& p) {
    const Index n = p.a.rows, square = n * cpu::padded(p.a.rows);
    const Index rotations = defers(p.a.rows, bool(p.v)) ? n * DeferredRotations<E>::kLists : 0;
    return n * kLists + square + (p.jacobi() && p.v ? square : rotations);
  }
  EigenLanes(const Eigenproblem& p, E* work)
      : n(p.a.rows),
        d(reinterpret_cast<R*>(work)),
        a{work + Index{kLists} * n, cpu::padded(n)},
        z{a[p.jacobi() ? n : 0], a.stride} {}

  void store(const Eigenproblem& p, cpu::Group group) const {
    cpu::store(p.w, Rows<R>{d + p.first, 1}, group);
    if (p.v) cpu::store(p.v.transposed(), Rows<E>{z[p.first], z.stride}, group);
  }
};

// Small matrices need four registers in flight. Larger ones have parallelism of their own, and should stay in cache.
template <class T>
using WideLanes = cpu::Lanes<T, kIsComplex<T> ? 2 : 4>;
template <class T>
using NarrowLanes = cpu::Lanes<T, kIsComplex<T> ? 1 : 2>;
// With AVX-512, two registers' worth of a real matrix above order 24 is more than the caches serve well.
template <class T>
using SingleLanes = std::conditional_t<cpu::kIsa == Isa::avx512, cpu::Lanes<T, 1>, NarrowLanes<T>>;
// Only the builds for current processors have both.
constexpr bool kHasWideLanes = cpu::kIsa == Isa::avx2 || cpu::kIsa == Isa::avx512;

// Calls kernel(lanes, group, extra) for each group, where `extra` has room for `extra_elements` more.
template <class Kernel>
void with_eigen_lanes(Context& context, const Eigenproblem& p, Index extra_elements, Kernel kernel) {
  const auto run = [&]<class E>() {
    const Index own = EigenLanes<E>::elements(p);
    const double n = p.a.rows;
    cpu::for_each_group<E>(context, p.a.count, own + extra_elements, 8 * n * n * (n + 10),
                           [&](cpu::Group group, E* work) { kernel(EigenLanes<E>(p, work), group, work + own); });
  };
  with_type(p.a.dtype, [&]<class T>() {
    if constexpr (kHasWideLanes) {
      if (p.a.rows <= 8 && !p.jacobi()) return run.template operator()<WideLanes<T>>();
    }
    if (p.a.rows > 24 && !p.jacobi()) return run.template operator()<SingleLanes<T>>();
    run.template operator()<NarrowLanes<T>>();
  });
}

}  // namespace shoal::impl
