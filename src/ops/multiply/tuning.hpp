// The crossovers of the matrix product.
#pragma once

#include "ops/multiply/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

// Lanes pay for transposing the operands, which a call of BLAS undercuts from about 20 x 20 x 20 on.
inline bool blas_is_faster(Context& /*context*/, const Product& p) {
  return double(p.c.rows) * double(p.c.cols) * double(p.a.cols) >= 8000;
}

// ---- GPU (H200) ----

inline bool entries_are_faster(Context& /*context*/, const Product& p) { return Index{p.c.rows} * p.c.cols <= 100; }

// Where tiles of 32 would be at least half empty.
inline bool warp_is_faster(Context& /*context*/, const Product& p) {
  const auto covered = [&](Index tile) { return round_up<Index>(p.c.rows, tile) * round_up<Index>(p.c.cols, tile); };
  return 2 * covered(16) <= covered(32);
}

inline bool team_is_faster(Context& /*context*/, const Product& p) { return smaller(p.c.rows, p.c.cols) <= 32; }

}  // namespace shoal::impl
