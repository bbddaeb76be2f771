// The buckets and crossovers of ldl_factor and ldl_solve.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/ldl/methods.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

inline bool lapack_is_faster(Context& /*context*/, const LdlProblem& p) {
  const int n = p.format.n;
  return n > 64 || (n >= 8 && p.a.count <= 2 + n / 16);
}

// ---- GPU (H200) ----

inline constexpr Bucket kLdlThreadBuckets[] = {{kEveryType, 4}, {kS | kD | kC, 8}};
inline constexpr Bucket kLdlRowBuckets[] = {
    {kZ, 8, 4}, {kEveryType, 12, 4}, {kS, 16, 4}, {kD | kC | kZ, 16, 8}, {kS, 24, 8}, {kS, 32, 16}, {kS, 64, 32},
};

// The last bucket must be nearly full to beat a team on the packed triangle.
inline bool rows_are_faster(Context& /*context*/, const LdlProblem& p) { return p.format.n <= 32 || p.format.n > 56; }

inline bool cusolver_is_faster(Context& /*context*/, const LdlProblem& p) {
  return p.a.count <= Index{p.format.n} * p.format.n / (Index{400} * 400);
}

// ---- Both ----

inline bool sharing_is_faster(Context& context, const LdlSystem& s) { return gains_from_sharing(context, s.ld, s.b); }

inline bool columns_are_faster(Context& context, const LdlSystem& s) {
  return s.format.n <= 16 || (!context.on_gpu() && s.b.cols <= 2);
}

}  // namespace shoal::impl
