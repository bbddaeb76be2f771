// A real number from each of several matrices, with the interface of core/scalar.hpp.
#pragma once

#include "cpu/register.hpp"

#define SHOAL_EACH_REGISTER(Result, expression)                                 \
  Result result;                                                                \
  _Pragma("GCC unroll 4") for (int k = 0; k < K; ++k) result.v[k] = expression; \
  return result

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// K independent registers hide the latency of square roots and divisions.
template <class R, int K>
struct Pack {
  using Reg = Register<R>;
  using Vec = typename Reg::Vec;
  using Bits = typename Reg::Bits;
  using In = const Pack&;

  struct Mask {
    typename Reg::Flags v[K];
    SHOAL_INLINE Mask operator&(const Mask& b) const { SHOAL_EACH_REGISTER(Mask, v[k] & b.v[k]); }
    SHOAL_INLINE Mask operator|(const Mask& b) const { SHOAL_EACH_REGISTER(Mask, v[k] | b.v[k]); }
    SHOAL_INLINE Mask operator!() const { SHOAL_EACH_REGISTER(Mask, ~v[k]); }
    SHOAL_INLINE friend bool any(const Mask& mask) {
      auto merged = mask.v[0];
      for (int k = 1; k < K; ++k) merged |= mask.v[k];
      return Reg::any(merged);
    }
  };

  Vec v[K];

  Pack() = default;
  SHOAL_INLINE Pack(R x) {
    for (Vec& part : v) part = x - Vec{};  // x + 0 would lose -0
  }

  SHOAL_INLINE friend Pack operator-(In a) { SHOAL_EACH_REGISTER(Pack, -a.v[k]); }
  SHOAL_INLINE friend Pack operator+(In a, In b) { SHOAL_EACH_REGISTER(Pack, a.v[k] + b.v[k]); }
  SHOAL_INLINE friend Pack operator-(In a, In b) { SHOAL_EACH_REGISTER(Pack, a.v[k] - b.v[k]); }
  SHOAL_INLINE friend Pack operator*(In a, In b) { SHOAL_EACH_REGISTER(Pack, a.v[k] * b.v[k]); }
  SHOAL_INLINE friend Pack operator/(In a, In b) { SHOAL_EACH_REGISTER(Pack, a.v[k] / b.v[k]); }
  SHOAL_INLINE Pack& operator+=(In b) { return *this = *this + b; }
  SHOAL_INLINE Pack& operator-=(In b) { return *this = *this - b; }
  SHOAL_INLINE friend Mask operator<(In a, In b) { SHOAL_EACH_REGISTER(Mask, Reg::less(a.v[k], b.v[k])); }
  SHOAL_INLINE friend Mask operator<=(In a, In b) { SHOAL_EACH_REGISTER(Mask, Reg::less_equal(a.v[k], b.v[k])); }
  SHOAL_INLINE friend Mask operator>(In a, In b) { return b < a; }
  SHOAL_INLINE friend Mask operator>=(In a, In b) { return b <= a; }
  SHOAL_INLINE friend Mask operator==(In a, In b) { SHOAL_EACH_REGISTER(Mask, Reg::equal(a.v[k], b.v[k])); }
  SHOAL_INLINE friend Mask operator!=(In a, In b) { return !(a == b); }

  SHOAL_INLINE friend Pack select(const Mask& mask, In a, In b) {
    SHOAL_EACH_REGISTER(Pack, Reg::blend(mask.v[k], a.v[k], b.v[k]));
  }
  SHOAL_INLINE friend Pack larger(In a, In b) { SHOAL_EACH_REGISTER(Pack, Reg::larger(a.v[k], b.v[k])); }
  SHOAL_INLINE friend Pack smaller(In a, In b) { SHOAL_EACH_REGISTER(Pack, Reg::smaller(a.v[k], b.v[k])); }
  SHOAL_INLINE friend Pack abs(In a) { SHOAL_EACH_REGISTER(Pack, Vec(Bits(a.v[k]) & ~Bits(-Vec{}))); }
  SHOAL_INLINE friend Pack power_of_two_below(In a) {
    SHOAL_EACH_REGISTER(Pack, Vec(Bits(a.v[k]) & Bits(kInfinity<R> - Vec{})));
  }
  SHOAL_INLINE friend Pack sqrt(In a) { SHOAL_EACH_REGISTER(Pack, Reg::sqrt(a.v[k])); }
  SHOAL_INLINE friend Pack reciprocal(In a) { return R(1) / a; }
  SHOAL_INLINE friend Pack inverse_root(In a) { SHOAL_EACH_REGISTER(Pack, Reg::inverse_root(a.v[k])); }
};

template <class R, int K>
using RealLanes = std::conditional_t<kIsa == Isa::scalar, R, Pack<R, K>>;

// The element that holds a T from each of K registers' worth of matrices; T itself in the scalar build.
template <class T, int K>
using Lanes = std::conditional_t<kIsComplex<T>, Complex<RealLanes<Real<T>, K>>, RealLanes<Real<T>, K>>;

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu

template <class R, int K>
struct shoal::impl::ElementTraits<shoal::impl::cpu::Pack<R, K>> {
  using Real = cpu::Pack<R, K>;
  using Number = R;
  using Stored = R;
  static constexpr int kLanes = K * cpu::Register<R>::kWidth;
};

#undef SHOAL_EACH_REGISTER
