// The GPU's method for tall, narrow matrices, and so for the leaves of the tree. Its numbers are an H200's.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/qr/methods.hpp"

namespace shoal::impl {

// For the columns. A thread's rows take 128 registers.
inline constexpr Bucket kQrTallBuckets[] = {{kS | kD, 8}, {kS | kD, 16}, {kS | kD, 32}};
inline constexpr int kTallRowBytes = 512, kMostTallThreads = 256;

// 0 if it does not take such columns.
inline int most_tall_rows(const Batch& a) {
  if (a.cols > largest_order(kQrTallBuckets, a.dtype)) return 0;
  return gpu::with_bucket<kQrTallBuckets, int>(a.dtype, a.cols, [&]<class T, Bucket kBucket>() {
    return kMostTallThreads * int(kTallRowBytes / (kBucket.order * sizeof(T)));
  });
}

inline bool tall_fits(Context& context, const QrProblem& p) {
  constexpr Index kSharedRows = 424;  // a bound on a block's shared memory
  return p.r && p.r.rows == p.a.cols && p.a.rows >= p.a.cols && p.a.rows <= most_tall_rows(p.a) &&
         kSharedRows * kTallRowBytes * kMostTallThreads / most_tall_rows(p.a) <= Index(context.device->shared_bytes);
}

// With fewer rows, too many of its threads are idle.
inline bool tall_is_faster(Context& /*context*/, const QrProblem& p) {
  return p.a.rows > larger(most_tall_rows(p.a) / 16, 192);
}

void qr_tall(Context& context, const QrProblem& problem);

}  // namespace shoal::impl
