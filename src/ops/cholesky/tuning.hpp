// The buckets and crossovers of cholesky.
#pragma once

#include <array>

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
  return n >= (p.a.dtype == SHOAL_FLOAT32 ? 129 : 96) || (n >= 16 && p.a.count <= 2 + n / 8);
}

// To this order, a second register of real lanes fills the waits for square roots and divisions.
inline constexpr int kLargestCholeskyInTwoRegisters = 16;

// ---- GPU (H200) ----

inline constexpr Bucket kCholeskyThreadBuckets[] = {{kEveryType, 4}};
inline constexpr Bucket kCholeskySolveThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}, {kS | kD | kC, 6}};
inline constexpr Bucket kCholeskyTeamBuckets[] = {{kEveryType, 8}, {kEveryType, 16}, {kEveryType, 32}};
// A thread's part of the triangle takes at most 180 registers.
inline constexpr Bucket kCholeskyCyclicBuckets[] = {
    {kS | kD | kC, 20, 4},   {kEveryType, 24, 4}, {kS | kD | kC, 40, 4}, {kS | kD | kC, 48, 4}, {kZ, 48, 8},
    {kEveryType, 64, 8},     {kZ, 72, 8},         {kS | kD | kC, 96, 8}, {kD | kC, 112, 16},    {kS, 128, 8},
    {kD | kC | kZ, 128, 16}, {kS, 160, 16},       {kS | kD, 192, 16},    {kS, 256, 16},
};

// The team and block kernels are ahead where their tiles of 32 are nearly full, or many.
inline bool cyclic_is_faster(Context& context, const CholeskyProblem& p) {
  const Index n = p.a.rows, size = size_of(p.a.dtype);
  if (n <= 32) return n > 16 && n <= 24;
  if (n > 56 && n <= 64) return is_complex(p.a.dtype);
  return p.a.count < context.device->multiprocessors || n <= (size == 4 ? 144 : (size == 8 ? 104 : 72));
}

inline bool cusolver_is_faster(Context& /*context*/, const CholeskyProblem& p) {
  return p.a.count == 1 && p.a.rows > std::array{768, 512, 2048, 128}[p.a.dtype - SHOAL_FLOAT32];
}

// A block for each matrix is ahead while there are enough of them.
inline bool wavefront_is_faster(Context& context, const CholeskyProblem& p) {
  return p.a.rows > 128 && p.a.count < Index{context.device->multiprocessors} * (p.a.rows > 256 ? 2 : 1);
}

}  // namespace shoal::impl
