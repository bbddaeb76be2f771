// The buckets and crossovers of the gradients.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/gradients/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 3) ----

// Lanes need matrices to fill them, and two of each in cache.
inline bool lanes_are_faster(Context& /*context*/, const CholeskyGradient& p) {
  return p.a.rows <= (p.a.count > 2 ? 48 : 12);
}

// ---- GPU (H200) ----

// A thread for each column.
inline constexpr Bucket kCholeskyGradientBuckets[] = {
    {kEveryType, 4}, {kEveryType, 8}, {kEveryType, 16}, {kS | kD | kC, 32}};

// ---- Both ----

// Up to this many right-hand sides, an entry of their product is not worth a pass of its own.
inline constexpr int kMostDirectTerms = 4;

}  // namespace shoal::impl
