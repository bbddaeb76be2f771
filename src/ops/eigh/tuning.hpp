// The buckets and crossovers of eigh.
#pragma once

#include "core/scratch.hpp"
#include "gpu/buckets.hpp"
#include "ops/eigh/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 4 and 5) ----

// A group of lanes takes as long as about n / 8 calls of LAPACK, until it no longer fits in cache. One or two matrices
// go through the scalar code instead, which LAPACK overtakes at a larger order. It is never preferred where small
// eigenvalues are promised, since its QL loses those of the most steeply graded matrices.
inline bool lapack_is_faster(Context& /*context*/, const Eigenproblem& p) {
  const int n = p.a.rows, least = p.a.count > 2 ? kLargestGradedEighOrder + 1 : (is_complex(p.a.dtype) ? 40 : 56);
  return n > (is_complex(p.a.dtype) ? 192 : 256) || (n >= least && p.a.count <= n / 8);
}

// ---- GPU (H200) ----

// A thread keeps the triangle and the vectors in its 255 registers.
inline constexpr Bucket kEighThreadBuckets[] = {
    {kEveryType, 2}, {kEveryType, 3}, {kEveryType, 4}, {kS | kD | kC, 6}, {kS | kD, 8},
};

inline bool thread_is_faster(Context& /*context*/, const Eigenproblem& p) {
  return p.jacobi() || p.a.rows <= (p.a.dtype == SHOAL_FLOAT32 ? 6 : 4);
}

// The fastest number of threads is mostly the fewest whose registers hold the matrix.
inline constexpr Bucket kEighRowsBuckets[] = {
    {kD | kC, 6, 1},  {kZ, 6, 2},       {kS | kD, 8, 1},  {kC | kZ, 8, 2}, {kS | kD, 12, 2},
    {kC | kZ, 12, 4}, {kS | kD, 16, 4}, {kC | kZ, 16, 8}, {kS, 20, 4},     {kD, 20, 8},
    {kS, 24, 4},      {kD | kC, 24, 8}, {kZ, 24, 16},
};

// Each thread of a matrix repeats QL's iteration, so it is the faster while few threads hold the matrix, and the batch
// is long enough to fill the card with so few.
inline bool rows_are_faster(Context& context, const Eigenproblem& p) {
  const bool few = p.a.count < Index{16} * context.device->multiprocessors;
  if (few && p.a.rows > (p.a.dtype == SHOAL_FLOAT32 ? 8 : 6)) return false;
  if (is_complex(p.a.dtype)) return p.a.rows <= 12;
  return p.a.rows <= (p.v ? 20 : (p.a.dtype == SHOAL_FLOAT32 ? 24 : 12));
}

// With the threads for each row. A thread's part of a row takes at most 128 registers, and the register file holds a
// complex128 matrix only to order 96.
inline constexpr Bucket kEighTeamBuckets[] = {
    {kEveryType, 16}, {kEveryType, 24}, {kEveryType, 32}, {kS | kD | kC, 48}, {kZ, 48, 2}, {kS | kD | kC, 64},
    {kZ, 64, 2},      {kS, 96},         {kD | kC, 96, 2}, {kZ, 96, 4},        {kS, 128},   {kD | kC, 128, 2},
};

}  // namespace shoal::impl
