// The buckets and crossovers of cholesky.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/cholesky/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

// LAPACK gives all its threads to each of a few large matrices.
inline bool lapack_is_faster(Context& /*context*/, const CholeskyProblem& p) {
  return p.a.rows > (p.a.count >= 4 ? 1024 : 512);
}

inline bool row_lanes_are_faster(Context& /*context*/, const CholeskyProblem& p) {
  const int n = p.a.rows;
  return n >= 96 || (n >= 16 && p.a.count <= 2 + n / 8);
}

// To this order, a second register of real lanes fills the waits for square roots and divisions.
inline constexpr int kLargestCholeskyInTwoRegisters = 16;

// ---- GPU (H200) ----

inline constexpr Bucket kCholeskyThreadBuckets[] = {{kEveryType, 4}};
inline constexpr Bucket kCholeskyTeamBuckets[] = {{kEveryType, 8}, {kEveryType, 16}, {kEveryType, 32}};
// A thread's part of the triangle takes at most 156 registers.
inline constexpr Bucket kCholeskyCyclicBuckets[] = {
    {kS | kD | kC, 48, 4}, {kS, 64, 4},   {kD | kC | kZ, 64, 8}, {kS | kD | kC, 96, 8},
    {kS, 128, 8},          {kD, 128, 16}, {kS | kD, 192, 16},    {kS, 256, 16},
};

// The block kernel is ahead where its tiles of 32 are nearly full, or many.
inline bool cyclic_is_faster(Context& context, const CholeskyProblem& p) {
  const Index n = p.a.rows, size = size_of(p.a.dtype);
  if (n <= 64) return n <= 48 || size == 16;
  return p.a.count < context.device->multiprocessors || n <= (size == 4 ? 128 : 96);
}

inline bool cusolver_is_faster(Context& /*context*/, const CholeskyProblem& p) {
  return p.a.rows > 192 && p.a.count <= 1 + p.a.rows / 1024;
}

// Halving stops at this order, where a block takes over.
inline constexpr int kLargestCholeskyLeaf = 256;

inline bool halves_are_faster(Context& context, const CholeskyProblem& p) {
  return p.a.rows > 640 && p.a.count < context.device->multiprocessors / 3;
}

}  // namespace shoal::impl
