// The option `rcond` of lstsq and pinv.
#pragma once

#include "core/batch.hpp"

namespace shoal::impl {

inline double epsilon_of(shoal_dtype dtype) { return is_single(dtype) ? kEps<float> : kEps<double>; }

// The fraction of the largest singular value at or below which the others count as zero. By default that lies just
// above the rounding errors of a factorization, which stop growing once the sums are long enough to go in blocks.
// The option is read by its bits, since the caller's floating-point mode may take a subnormal number for zero.
inline double read_cutoff(double rcond, double if_negative, const Batch& a) {
  const auto bits = bits_as<std::uint64_t>(rcond);
  if (bits << 1 == 0) return smaller(larger(larger(a.rows, a.cols), 5), 100) * epsilon_of(a.dtype);
  if (bits >> 63 != 0) return if_negative;
  return rcond <= kSmallestNormal<double> ? 0 : smaller(rcond, 1.0);
}

}  // namespace shoal::impl
