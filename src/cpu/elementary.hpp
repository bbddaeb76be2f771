// The logarithm, exponential and power of packs. The first two are within about two ulps.
#pragma once

#include "cpu/pack.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

template <class R>
struct Binary {
  static constexpr int kFraction = std::numeric_limits<R>::digits - 1, kBias = std::numeric_limits<R>::max_exponent - 1;
  // Adding this rounds to a whole number, and leaves it in the last bits.
  static constexpr R kWhole = 1 / kEps<R>;
  // ln 2, split so that the first part times an exponent is exact.
  static constexpr R kLogHigh = sizeof(R) == 4 ? 0x1.62e4p-1 : 0x1.62e42fee00000p-1;
  static constexpr R kLogLow = sizeof(R) == 4 ? 0x1.7f7d1cf79abcap-20 : 0x1.a39ef35793c76p-33;
};

// x = 2^e m with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh((m - 1) / (m + 1)). Only for positive, finite x.
template <class R, int K>
Pack<R, K> log(const Pack<R, K>& x) {
  using P = Pack<R, K>;
  using B = Binary<R>;
  const auto tiny = x < P(kSmallestNormal<R>);
  const P normal = select(tiny, x * B::kWhole, x);
  P m, e;
  for (int k = 0; k < K; ++k) {
    const auto bits = typename P::Bits(normal.v[k]), exponent = bits >> B::kFraction;
    m.v[k] = typename P::Vec(bits - ((exponent - B::kBias) << B::kFraction));
    e.v[k] = typename P::Vec(exponent | typename P::Bits(P(B::kWhole).v[0])) - B::kWhole;
  }
  const auto high = m > P(R(1.4142135623730951));
  m = select(high, m * R(0.5), m),
  e = e + select(high, P(1), P(0)) - select(tiny, P(B::kBias + B::kFraction), P(B::kBias));
  const P s = (m - R(1)) / (m + R(1)), square = s * s;
  P series = 0;
#pragma GCC unroll 10
  for (int odd = sizeof(R) == 4 ? 9 : 21; odd > 1; odd -= 2) series = (series + R(2) / R(odd)) * square;
  return e * B::kLogHigh + ((e * B::kLogLow + s * series) + (s + s));
}

// x = e ln 2 + r with |r| <= ln(2) / 2, and Taylor's series in r. 2^e comes in two halves, to reach the subnormals.
template <class R, int K>
Pack<R, K> exp(const Pack<R, K>& x) {
  using P = Pack<R, K>;
  using B = Binary<R>;
  const auto nearest = [](const P& y) { return (y + R(1.5) * B::kWhole) - R(1.5) * B::kWhole; };
  const auto two_to = [](const P& whole) {
    P power = whole + (B::kWhole + B::kBias);
    for (auto& part : power.v) part = typename P::Vec(typename P::Bits(part) << B::kFraction);
    return power;
  };
  const P y = smaller(larger(x, P(-B::kBias)), P(B::kBias)), e = nearest(y * R(1.4426950408889634));
  const P r = (y - e * B::kLogHigh) - e * B::kLogLow, half = nearest(e * R(0.5));
  P series = 1;
#pragma GCC unroll 13
  for (int k = sizeof(R) == 4 ? 7 : 13; k > 0; --k) series = series * (r * (R(1) / R(k))) + R(1);
  return series * two_to(half) * two_to(e - half);
}

// exp(p log x) would lose p log x ulps, so the C library takes one lane at a time.
template <class R, int K>
Pack<R, K> pow(Pack<R, K> x, double power) {
  for (auto& part : x.v)
    for (int l = 0; l < Register<R>::kWidth; ++l) part[l] = R(std::pow(double{part[l]}, power));
  return x;
}

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
