// The buckets and crossovers of lstsq.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/common/views.hpp"
#include "ops/lstsq/methods.hpp"
#include "ops/qr/qr.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {

// ---- Both devices (Zen 5 and H200) ----

// Whether systems have the same weighed matrix.
inline bool repeats_a_matrix(const LeastSquares& p) {
  return p.weights ? p.a.count > 1 && is_shared(p.a) && is_shared(p.weights) : p.a.distinct().count < p.a.count;
}

// A fused kernel factors a broadcast matrix again for each b, which costs less than a pass over memory only if it is
// small.
inline bool fusing_pays(Context& /*context*/, const LeastSquares& p) { return p.a.cols <= 8 || !repeats_a_matrix(p); }

// ---- Both devices (set by counting instructions and launches, and timed on Zen 3 only) ----

// The coordinates of b that a lane keeps in registers.
inline constexpr Bucket kBasisBuckets[] = {{kEveryType, 4}, {kEveryType, 8}, {kS | kD | kC, 16}};

// The SVD driver keeps a single short right-hand side in registers. A bucket has twice as many rows as columns.
inline constexpr Bucket kShortBuckets[] = {{kEveryType, 4}, {kS | kD | kC, 8}};
inline int short_order(const LeastSquares& p) { return larger(p.a.rows - p.a.rows / 2, p.a.cols); }
// Past order 4, the SIMD lanes of the separate steps win on a CPU.
inline bool is_short(const Context& context, const LeastSquares& p) {
  return !p.by_qr && p.b.cols == 1 && p.a.rows != 0 && p.a.cols != 0 &&
         short_order(p) <= (context.on_gpu() ? largest_order(kShortBuckets, p.a.dtype) : 4);
}

// Finding the basis takes several steps, which a fused kernel undercuts on a small batch.
inline bool bases_are_faster(Context& context, const LeastSquares& p) {
  const Index entries = p.a.count * p.a.rows * p.a.cols;
  return sharing(p.a) >= 32 && p.b.cols <= 4 && p.a.rows <= 2048 &&
         (!p.by_qr || entries >= (context.on_gpu() ? 1 << 21 : 1 << 14));
}

// Every right-hand side is a column of the tree.
inline bool tree_is_faster(Context& context, const LeastSquares& p) {
  return p.b.cols <= p.a.cols + 8 && !repeats_a_matrix(p) && qr_splits_rows(context, joined(p));
}

// ---- CPU (Zen 5) ----

inline bool lanes_are_faster(Context& context, const LeastSquares& p) {
  return fusing_pays(context, p) && !(p.weights && repeats_a_matrix(p)) && !qr_prefers_lapack(context, p.a);
}

// The singular values of a larger R could overflow beside its excess.
inline constexpr int kMostTriangleColumns = 160;

inline bool triangles_are_faster(Context& context, const LeastSquares& p) {
  return lanes_are_faster(context, p) && !svd_prefers_lapack(context, p.a);
}

// ---- GPU (H200) ----

// A bucket has half as many columns as rows.
inline constexpr Bucket kLstsqThreadBuckets[] = {{kEveryType, 6}, {kEveryType, 8}};
inline Index thread_order(const LeastSquares& p) { return larger<Index>(p.a.rows, Index{2} * p.a.cols); }

// R and four rows of [A b] in double precision take 134 registers. Six blocks leave a thread 168, which beats more rows
// in fewer threads.
inline constexpr int kResidentStreamBlocks = 6;
inline constexpr Bucket kStreamBuckets[] = {{kEveryType, 3}, {kS | kD | kC, 7}};
template <class T>
inline constexpr int kStreamRows = sizeof(T) == 4 ? 8 : 4;
// The rounding errors of R add up over the steps.
inline constexpr int kMostStreamRows = 512;

// It spares the weighed copies. A thread takes long over many rows, so those need a batch that fills the card.
inline bool stream_is_faster(Context& /*context*/, const LeastSquares& p) {
  return p.weights && !repeats_a_matrix(p) && (p.a.rows <= 128 || p.a.count >= 4096);
}

// From so many systems with one matrix, the steps of `shared` take them as one.
inline constexpr int kLeastSideBySide = 16;

// The shared memory of a block of systems with one basis, and its most threads.
inline constexpr int kBasisBytes = 48 << 10, kMostBasisThreads = 128;

}  // namespace shoal::impl
