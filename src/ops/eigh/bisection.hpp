// Eigenvalues of a tridiagonal matrix by bisection, one in each GPU thread.
#pragma once

#include "gpu/team.hpp"

namespace shoal::impl {

// Row k of the matrix divided by a bound on its eigenvalues.
template <class R>
struct alignas(2 * sizeof(R)) SturmRow {
  R diagonal, coupling_squared;  // the coupling is to the row before
};

// A power of two above Gershgorin's bound, given the largest |d[k]| + |e[k - 1]| + |e[k]|.
template <class R>
SHOAL_DEVICE R spectral_bound(R largest_row) {
  return 2 * power_of_two_below(larger(largest_row, R(1)));
}

// Couplings are kept above a floor, so that the sequence below shrinks by at most about eps^2 a row.
template <class R>
SHOAL_DEVICE SturmRow<R> sturm_row(R diagonal, R coupling, R bound) {
  const R scale = reciprocal(bound), e = larger(abs(coupling) * scale, kEps<R> / 16);
  return {diagonal * scale, e * e};
}

// Fills the rows up to a multiple of four, with an eigenvalue above all others.
template <class R>
SHOAL_DEVICE SturmRow<R> sturm_padding() {
  return {2, 0};
}

// Eigenvalue `index` of the divided matrix. The number of eigenvalues below x is that of the sign changes in
// p[k] = (d[k] - x) p[k-1] - e[k]^2 p[k-2], which needs no division.
template <class R>
SHOAL_DEVICE R bisect(const SturmRow<R>* rows, int n, int index) {
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  constexpr int kSignShift = 8 * sizeof(R) - 1;
  constexpr R kHigh = sizeof(R) == 4 ? R(0x1p116) : R(0x1p500);  // leaves room for four rows, up and down
  R x = 0, step = 0.5;
  SHOAL_UNROLL_BY(1)
  for (int digit = 0; digit <= std::numeric_limits<R>::digits; ++digit, step /= 2) {
    R before = 0, p = kHigh;
    int below = 0;
    SHOAL_UNROLL_BY(2)
    for (int group = 0; group < n; group += 4) {
      const auto four = gpu::Packet<SturmRow<R>, 4>::load(rows + group);
      SHOAL_UNROLL
      for (const SturmRow<R>& row : four.at) {
        const R next = mul_add(row.diagonal - x, p, -(row.coupling_squared * before));
        below += static_cast<int>((bits_as<Bits>(next) ^ bits_as<Bits>(p)) >> kSignShift);
        before = p, p = next;
      }
      // 2^(1 - e) for 2^e, by flipping the exponent's bits.
      const R size = power_of_two_below(larger(abs(p), abs(before)));
      const R inverse = bits_as<R>(bits_as<Bits>(size) ^ bits_as<Bits>(kInfinity<R>));
      p = p * inverse * kHigh, before = before * inverse * kHigh;
    }
    x += below > index ? -step : step;
  }
  return x;
}

}  // namespace shoal::impl
