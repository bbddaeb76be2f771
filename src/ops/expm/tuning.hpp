// The buckets and crossovers of expm.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/expm/methods.hpp"

namespace shoal::impl {

// ---- CPU (Xeon, AVX-512) ----

// A group of lanes takes as long as a few calls, until its five matrices leave the second-level cache.
inline bool expm_blas_is_faster(Context& /*context*/, const Exponential& p) {
  return p.a.rows > 64 || (p.a.rows >= 12 && p.a.count <= (p.a.rows > 32 && is_single(p.a.dtype) ? 10 : 4));
}

// ---- GPU (H200) ----

// A thread's part of the five matrices takes at most 180 registers.
inline constexpr Bucket kExpmTeamBuckets[] = {
    {kEveryType, 2, 1}, {kEveryType, 3, 1},   {kS | kD | kC, 4, 1},
    {kZ, 4, 2},         {kEveryType, 6, 2},   {kS | kD | kC, 8, 2},
    {kZ, 8, 4},         {kEveryType, 12, 4},  {kS | kD | kC, 16, 4},
    {kZ, 16, 8},        {kEveryType, 24, 8},  {kS | kD | kC, 32, 8},
    {kZ, 32, 16},       {kEveryType, 48, 16}, {kS | kD | kC, 64, 16},
};

// Enough for a norm of 10^5.
inline constexpr int kSpreadSquarings = 17;

inline bool expm_spread_is_faster(Context& context, const Exponential& p) {
  return p.a.rows > 64 || p.a.count < context.device->multiprocessors;
}

}  // namespace shoal::impl
