// The buckets and crossovers of lstsq.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/lstsq/methods.hpp"
#include "ops/qr/qr.hpp"

namespace shoal::impl {

// ---- Both devices (Zen 5 and H200) ----

// A fused kernel factors a broadcast matrix again for each b, which costs less than a pass over memory only if it is
// small.
inline bool fusing_pays(Context& /*context*/, const LeastSquares& p) {
  return p.a.cols <= 8 || p.a.distinct().count == p.a.count;
}

// ---- CPU (Zen 5) ----

inline bool lanes_are_faster(Context& context, const LeastSquares& p) {
  return fusing_pays(context, p) && !qr_prefers_lapack(context, p.a);
}

// ---- GPU (H200) ----

// A bucket has half as many columns as rows.
inline constexpr Bucket kLstsqThreadBuckets[] = {{kEveryType, 6}, {kEveryType, 8}};
inline Index thread_order(const LeastSquares& p) { return larger<Index>(p.a.rows, Index{2} * p.a.cols); }

}  // namespace shoal::impl
