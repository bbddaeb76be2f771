// The buckets and crossovers of svd.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

constexpr bool cpu_starts_with_qr(Index m, Index n) { return m > 16 && m > 2 * n; }

// A group of lanes takes as long as about n / 8 calls of LAPACK, and falls behind once it leaves the cache.
inline bool lapack_is_faster(Context& /*context*/, const SvdProblem& p) {
  const Index n = p.a.cols, size = size_of(p.a.dtype);
  return n > (size == 16 ? 104 : (size == 8 ? 136 : 160)) || (n >= 16 && p.a.count <= n / 8);
}

inline bool jacobi_lanes_are_faster(Context& /*context*/, const SvdProblem& p) {
  return p.jacobi() || p.a.rows <= (is_complex(p.a.dtype) ? 2 : 4);
}

// Bidiagonal QR needs four registers in flight on small real matrices. Larger ones have their own parallelism, and with
// AVX-512 should take one register so as to stay in cache.
inline constexpr int kMostColumnsInFourRegisters = 12, kMostColumnsInTwoRegisters = 24;

// ---- GPU (H200) ----

inline constexpr Bucket kSvdThreadBuckets[] = {{kEveryType, 2}, {kEveryType, 3}, {kEveryType, 4}, {kS, 6}, {kS, 8}};

// A thread's rows take at most 128 registers.
inline constexpr int kMostTeamRows = 8;
inline constexpr Bucket kSvdTeamBuckets[] = {{kS | kD, 6, 2}, {kS | kD | kC, kMostTeamRows, 2}, {kZ, kMostTeamRows, 4}};

// It also pays wherever it brings the matrix into registers.
constexpr bool gpu_starts_with_qr(Index m, Index n) { return m > kMostTeamRows && (n <= kMostTeamRows || m > 2 * n); }

// cuSOLVER takes one matrix at a time, and gives it the whole card. Past 2,048 a block has only plain sweeps.
inline bool cusolver_is_faster(Context& /*context*/, const SvdProblem& p) {
  const Index n = p.a.cols;
  return p.a.count <= n * n / (p.bidiagonal() ? 128 : (n <= 2048 ? 1 << 20 : 1 << 15));
}

}  // namespace shoal::impl
