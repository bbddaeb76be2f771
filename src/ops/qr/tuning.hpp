// The buckets and crossovers of qr, of its panels, and of products with reflectors.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/qr/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

// The lanes keep up to order 256, or while a group stays in cache, but pay for the lanes that they leave empty.
inline bool lapack_factors_faster(Context& /*context*/, const QrProblem& p) {
  const Index order = p.steps(), elements = Index{p.a.rows} * p.a.cols;
  const bool few = p.a.count <= (order >= 64 && is_single(p.a.dtype) ? 5 : 2);
  return elements > (order >= 64 ? 1 << 16 : 1 << 18) || (few && elements >= 256);
}

inline bool lapack_reflects_faster(Context& context, const Reflection& p) {
  return lapack_factors_faster(context, {.a = p.result.cols > p.steps() ? p.result : p.factors});
}

// ---- GPU (H200) ----

inline constexpr Bucket kQrThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}};

// A thread's entries take at most 144 registers.
struct QrCyclicBucket {
  unsigned types;
  int order, down, across;  // the last two count threads
};
inline constexpr QrCyclicBucket kQrCyclicBuckets[] = {
    {kS, 96, 8, 8}, {kS, 128, 8, 16}, {kS, 192, 16, 16},  //
    {kD, 48, 4, 8}, {kD, 64, 8, 8},   {kD, 96, 8, 16},   {kD, 128, 16, 16},
};

// It pads to a square. While a whole column takes at most 64 registers, a team of columns is faster.
inline bool cyclic_factors_faster(Context& /*context*/, const QrProblem& p) {
  const int order = larger(p.a.rows, p.a.cols);
  return order * size_of(p.a.dtype) > 256 && 4 * p.steps() >= 3 * order;
}

// The columns of a team's panel. Where it holds fewer than the least, a block takes the panel.
inline constexpr int kLeastTeamPanel = 8, kMostTeamPanel = 32;
inline constexpr int kReflectorsPerRound = 16;

// cuSOLVER spreads one matrix over the card, and so wins on a few whose columns are too long for a team.
inline bool cusolver_is_faster(const Context& context, const Batch& x, int steps) {
  return team_columns(context, x) < kLeastTeamPanel && (x.count <= x.rows / 512 || smaller(steps, x.cols) >= 2048);
}

}  // namespace shoal::impl
