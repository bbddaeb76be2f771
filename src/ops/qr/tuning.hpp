// The buckets and crossovers of qr, of its panels, and of products with reflectors.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/common/views.hpp"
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

// The products with shared reflectors that one task takes, in groups of lanes.
inline constexpr int kSharedReflectorGroups = 32;

// ---- GPU (H200) ----

inline constexpr Bucket kQrThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}};

// A thread's entries take at most 196 registers. Between a bucket and the `least` of the next, a team of columns is
// faster.
struct QrCyclicBucket {
  unsigned types;
  int order, least, down, across;  // the last two count threads
};
inline constexpr QrCyclicBucket kQrCyclicBuckets[] = {
    {kS, 20, 17, 2, 4},   {kD | kC, 20, 17, 4, 4}, {kZ, 24, 17, 4, 4},     {kS, 36, 33, 4, 4},  {kS | kC, 40, 33, 4, 8},
    {kD, 48, 33, 4, 8},   {kZ, 48, 33, 8, 8},      {kD, 56, 49, 4, 8},     {kD, 64, 57, 8, 8},  {kS, 80, 65, 8, 8},
    {kC, 80, 65, 8, 16},  {kZ, 80, 65, 16, 16},    {kS, 96, 81, 8, 8},     {kD, 96, 65, 8, 16}, {kD, 112, 97, 8, 16},
    {kS, 128, 97, 8, 16}, {kD, 128, 113, 16, 16},  {kS, 192, 129, 16, 16},
};

// It pads to a square.
inline bool cyclic_factors_faster(Context& /*context*/, const QrProblem& p) {
  const int order = larger(p.a.rows, p.a.cols);
  return 4 * p.steps() >= 3 * order &&
         gpu::with_bucket<kQrCyclicBuckets, bool>(
             p.a.dtype, order, [&]<class, QrCyclicBucket kBucket>() { return order >= kBucket.least; });
}

// A strip of up to `order` rows takes 128 registers in each thread of a block.
struct QrStripBucket {
  unsigned types;
  int order, width;
};
inline constexpr QrStripBucket kQrStripBuckets[] = {
    {kS, 2048, 16},     {kS, 4096, 8}, {kD | kC, 1024, 16}, {kD | kC, 2048, 8},
    {kD | kC, 4096, 4}, {kZ, 1024, 8}, {kZ, 2048, 4},
};

inline bool strips_are_faster(const Batch& x) { return x.rows > (x.dtype == SHOAL_COMPLEX128 ? 96 : 128); }

// Otherwise a team's shorter columns waste less.
inline bool strips_reflect_faster(const Context& context, const Reflection& p) {
  return strips_are_faster(p.result) &&
         p.result.count * ceil_div(p.result.cols, 16) <= Index{4} * context.device->multiprocessors;
}

// cuSOLVER applies many long reflectors to many columns as matrix products, which the strips' reductions cannot match.
inline bool blocked_product_is_faster(const Reflection& p) {
  return p.result.rows * size_of(p.result.dtype) > 8192 && smaller(p.steps(), p.result.cols) > (p.c ? 512 : 2048);
}

// The columns of a team's panel. Where it holds fewer than the least, a block takes the panel.
inline constexpr int kLeastTeamPanel = 8, kMostTeamPanel = 32;
inline constexpr int kReflectorsPerRound = 16;

// cuSOLVER spreads one matrix over the card, and so wins on a few whose columns are too long for a team.
inline bool cusolver_is_faster(const Context& context, const Batch& x, int steps) {
  return team_columns(context, x) < kLeastTeamPanel && (x.count <= x.rows / 512 || smaller(steps, x.cols) >= 2048);
}

// ---- Both (set by the sizes of caches and teams, and timed on Zen 3 only) ----

// The rows of a leaf of the tree: half of the longest column of a team, or what keeps a group of lanes in cache.
inline int leaf_rows(const Context& context, const Batch& a) {
  return context.on_gpu() ? int(2048 / size_of(a.dtype))
                          : larger(larger(8 * smaller(a.cols, 32), 4 * smaller(a.cols, 80)), 128);
}

// On the CPU, more would only touch fresh pages of scratch.
inline Index trees_at_a_time(const Context& context, const Batch& a) {
  return context.on_gpu() ? a.count : larger<Index>((16 << 20) / a.bytes_each(), 1);
}

// A GPU's other methods give a block at most to such a matrix. On the CPU there must be leaves to fill the lanes.
inline bool tree_is_faster(Context& context, const QrProblem& p) {
  const int leaves = p.a.rows / leaf_rows(context, p.a);
  if (context.on_gpu()) return p.a.rows * size_of(p.a.dtype) > 4096 && (p.a.count <= 256 || leaves >= 16);
  return leaves >= 16 && (p.a.count < 16 || lapack_factors_faster(context, p));
}

// It spares reading the reflectors for each product. On a GPU it costs two more passes and a few launches.
inline bool sharing_is_faster(Context& context, const Reflection& p) {
  const Index entries = p.result.count * p.result.rows * p.steps();
  return shared_run(p) >= 16 && p.result.cols < 16 && entries >= (context.on_gpu() ? 1 << 22 : 1 << 10);
}

// With more reflectors, LAPACK's matrix products win.
inline bool shared_lanes_are_faster(Context& context, const Reflection& p) {
  return p.steps() < 96 && sharing_is_faster(context, p);
}

}  // namespace shoal::impl
