// The buckets and crossovers of the generalized and the ragged problem.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/eigh_generalized/methods.hpp"

namespace shoal::impl {

// ---- CPU: as for eigh ----

inline bool lanes_are_faster(Context& context, const Pencil& p) {
  return !eigh_takes_lapack(context, p.standard, p.b.count);
}

// ---- GPU (H200) ----

inline constexpr Bucket kPencilThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}, {kS, 6}, {kS, 8}};

// Only the team's time follows the sizes of a ragged batch.
inline bool team_is_faster(Context& /*context*/, const Pencil& p) {
  return p.b.rows <= (p.b.dtype == SHOAL_FLOAT32 ? 96 : 64) || p.standard.sizes;
}

// The matrices of a ragged batch are solved in these groups, each at its largest order, and one more for the rest.
inline constexpr int kRaggedBuckets[] = {8, 16, 24, 32, 48, 64, 96, 128};

}  // namespace shoal::impl
