// The buckets and crossovers of pivoted QR.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/pivoted_qr/methods.hpp"
#include "ops/qr/qr.hpp"

namespace shoal::impl {

// ---- CPU (Xeon, AVX-512) ----

// Every step passes over all that is left, so the lanes lose once a group leaves the second-level cache.
inline bool pivoted_lapack_is_faster(Context& context, const PivotedQr& p) {
  return Index{p.a.rows} * p.a.cols > (is_complex(p.a.dtype) ? 1 << 14 : 1 << 15) || qr_prefers_lapack(context, p.a);
}

// ---- GPU (H200) ----

inline constexpr Bucket kPivotedThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}};

// ---- Both ----

inline bool triangle_first_is_faster(Context& context, const PivotedQr& p) {
  if (p.a.rows < 2 * p.a.cols) return false;
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return !pivoted_team_fits(context, p);
#endif
  return qr_splits_rows(context, p.a);
}

}  // namespace shoal::impl
