// The crossovers of eig and schur.
#pragma once

#include <bit>

#include "ops/eig/methods.hpp"

namespace shoal::impl::eig {

// ---- CPU (Zen 3) ----

inline bool lapack_is_faster(Context& /*context*/, const Problem& p) {
  return p.a.rows > 128 || (p.a.rows > (is_complex(p.a.dtype) ? 24 : 64) && p.a.count <= 2);
}

// ---- GPU ----

inline int team_size(Context& /*context*/, const Problem& p) {
  return smaller(int(std::bit_ceil(unsigned(ceil_div(p.a.rows, 4)))), 32);
}

inline bool team_is_faster(Context& /*context*/, const Problem& p) { return p.a.rows <= 48; }

inline bool cusolver_is_faster(Context& /*context*/, const Problem& p) {
  return p.a.rows > 200 && p.a.count <= p.a.rows / 128;
}

inline int block_threads(const Problem& p) { return round_up(p.a.rows, 32); }

}  // namespace shoal::impl::eig
