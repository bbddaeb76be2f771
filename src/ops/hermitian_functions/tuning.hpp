// The buckets and crossovers of the Hermitian functions.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/hermitian_functions/methods.hpp"

namespace shoal::impl {

// ---- CPU: as for eigh ----

inline bool lanes_are_faster(Context& context, const MatrixFunction& p) {
  return !eigh_takes_lapack(context, p.spectrum, p.spectrum.a.count);
}

// ---- GPU (H200) ----

inline constexpr Bucket kFunctionThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}};

inline bool team_is_faster(Context& /*context*/, const MatrixFunction& p) {
  return p.spectrum.a.rows <= (is_complex(p.spectrum.a.dtype) ? 64 : 128);
}

inline bool tensor_is_faster(Context& /*context*/, const MatrixFunction& p) { return p.spectrum.a.rows > 128; }

}  // namespace shoal::impl
