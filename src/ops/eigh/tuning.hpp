// The buckets and crossovers of eigh.
#pragma once

#include "core/scratch.hpp"
#include "gpu/buckets.hpp"
#include "ops/eigh/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 4 and 5) ----

// A group of lanes takes as long as about n / 8 calls of LAPACK, until it no longer fits in cache. One or two matrices
// go through the scalar code instead, which LAPACK overtakes at a larger order. It is never preferred where small
// eigenvalues are promised, since its QL loses those of the most steeply graded matrices.
inline bool lapack_is_faster(Context& /*context*/, const Eigenproblem& p) {
  const int n = p.a.rows, least = p.a.count > 2 ? kLargestGradedEighOrder + 1 : (is_complex(p.a.dtype) ? 40 : 56);
  return n > (is_complex(p.a.dtype) ? 192 : 256) || (n >= least && p.a.count <= n / 8);
}

// ---- GPU (H200) ----

// A thread keeps the triangle and the vectors in its 255 registers.
inline constexpr Bucket kEighThreadBuckets[] = {
    {kEveryType, 2}, {kEveryType, 3}, {kEveryType, 4}, {kS | kD | kC, 6}, {kS | kD, 8},
};

inline bool thread_is_faster(Context& /*context*/, const Eigenproblem& p) {
  return p.jacobi() || p.a.rows <= (p.a.dtype == SHOAL_COMPLEX64 ? 3 : 4);
}

// The type's smallest bucket that holds the order, or one of order 0.
template <class B, std::size_t kCount>
constexpr B bucket_for(const B (&buckets)[kCount], shoal_dtype dtype, int order) {
  for (const B& bucket : buckets)
    if ((bucket.types >> dtype & 1U) != 0 && bucket.order >= order) return bucket;
  return {};
}

// Whether the batch has fewer than so many matrices for each multiprocessor.
inline bool fewer_than(int each, Context& context, const Eigenproblem& p) {
  return p.a.count < Index{each} * context.device->multiprocessors;
}

// These are exact orders, without padding.
inline constexpr Bucket kEighThreadQlBuckets[] = {
    {kC, 4}, {kEveryType, 5}, {kEveryType, 6}, {kS | kD, 7}, {kS | kD | kC, 8}, {kS | kD, 9}, {kS, 10},
};

inline bool thread_ql_is_faster(Context& context, const Eigenproblem& p) {
  const int most = is_complex(p.a.dtype) ? 6 : (p.a.dtype == SHOAL_FLOAT32 ? 9 : 8);
  return p.a.rows <= most || !fewer_than(16, context, p);
}

// The fastest number of threads is mostly the fewest whose registers hold the matrix.
inline constexpr Bucket kEighRowsBuckets[] = {
    {kS | kD, 8, 1}, {kC | kZ, 8, 2},  {kD | kC, 10, 2}, {kZ, 10, 4},      {kS | kD, 12, 2}, {kC | kZ, 12, 4},
    {kS, 14, 2},     {kD | kC, 14, 4}, {kS | kD, 16, 4}, {kC | kZ, 16, 8}, {kS | kD, 18, 4}, {kS, 20, 4},
    {kD, 20, 8},     {kS, 24, 4},      {kD | kC, 24, 8}, {kZ, 24, 16},
};

// For eigenvalues alone.
inline constexpr Bucket kEigvalshQlBuckets[] = {{kEveryType, 16}, {kEveryType, 24}, {kS | kC, 32}};

// QL does a tenth of the work, but in one thread.
inline bool ql_beats_bisection(Context& context, const Eigenproblem& p) {
  return fits_a_bucket<kEigvalshQlBuckets>(context, p) && !fewer_than(96, context, p);
}

// Each thread of a matrix repeats QL's iteration, so it is the faster while few threads hold the matrix, and the batch
// is long enough to fill the card with so few.
inline bool rows_are_faster(Context& context, const Eigenproblem& p) {
  const int n = p.a.rows;
  const bool single = p.a.dtype == SHOAL_FLOAT32;
  if (fewer_than(16, context, p)) return n <= (single ? 8 : 6);
  if (!p.v) return n <= (single && !ql_beats_bisection(context, p) ? 16 : 12);
  return n <= (single ? 20 : (p.a.dtype == SHOAL_FLOAT64 ? 17 : (p.a.dtype == SHOAL_COMPLEX64 ? 14 : 12)));
}

// With the threads for each row.
inline constexpr Bucket kEighTeamBuckets[] = {
    {kEveryType, 16}, {kEveryType, 24}, {kEveryType, 32}, {kS | kD, 48}, {kS | kD, 64}};

// Its one kernel starts sooner than the staged method's three, and gives a matrix more threads.
inline bool team_is_faster(Context& context, const Eigenproblem& p) {
  const int n = p.a.rows;
  if (p.v && n <= 16 && p.a.dtype == SHOAL_COMPLEX64) return true;
  return fewer_than(n <= 16 ? 96 : (n <= 24 ? 16 : (n <= 32 ? 32 : 8)), context, p);
}

// With the threads down and across a matrix, each of which has at most about 128 registers of it. A kernel leaves the
// leading square of order `rest` to that of a smaller bucket, of which a multiprocessor holds more blocks.
struct ReduceBucket {
  unsigned types;
  int order, down, across, rest = 0;
};
inline constexpr ReduceBucket kEighReduceBuckets[] = {
    {kS | kC, 16, 4, 1},      {kD | kZ, 16, 4, 2},     {kS | kD, 20, 4, 2},
    {kS | kD | kC, 24, 4, 2}, {kZ, 24, 4, 4},          {kS, 32, 4, 2},
    {kD | kC, 32, 4, 4},      {kZ, 32, 8, 4},          {kS | kD, 40, 4, 4},
    {kS, 48, 4, 4},           {kD | kC, 48, 8, 4, 32}, {kZ, 48, 8, 8, 32},
    {kS, 64, 8, 4, 32},       {kD | kC, 64, 8, 8, 32}, {kZ, 64, 16, 8, 32},
    {kD, 80, 16, 8, 64},      {kS, 96, 8, 8, 64},      {kD | kC, 96, 16, 8, 64},
    {kZ, 96, 16, 16, 64},     {kS, 128, 16, 8, 64},    {kD | kC, 128, 16, 16, 96},
    {kS, 160, 16, 16, 128},   {kD, 160, 16, 16, 96},
};

// With the threads that share a group of vectors, and the vectors in it.
struct BackBucket {
  unsigned types;
  int order, threads, vectors;
};
inline constexpr BackBucket kEighBackBuckets[] = {
    {kZ, 16, 2, 2},      {kS | kD | kC, 24, 2, 3}, {kZ, 24, 2, 2},      {kS, 32, 1, 2},      {kD | kC | kZ, 32, 2, 2},
    {kS | kD, 40, 2, 2}, {kS, 48, 2, 4},           {kD | kC, 48, 4, 4}, {kZ, 48, 4, 2},      {kS | kC, 64, 4, 4},
    {kD | kZ, 64, 4, 2}, {kD, 80, 4, 2},           {kS, 96, 4, 4},      {kD | kC, 96, 8, 4}, {kZ, 96, 8, 3},
    {kS, 128, 2, 2},     {kD, 128, 4, 2},          {kC, 128, 8, 4},     {kS, 160, 4, 3},     {kD, 160, 8, 5},
};

// Two threads for an eigenpair do more work in all, but sooner.
inline bool merge_splits_roots(Context& context, const Eigenproblem& p) {
  return p.a.rows > 128 || fewer_than(2, context, p);
}
// Whether the products take 32 components at a time, and not 16. That spares arithmetic and costs registers.
inline bool merge_takes_wide_tiles(const Eigenproblem& p) {
  return !is_single(p.a.dtype) && p.a.rows > 56 && p.a.rows <= 64;
}

// Two rows in each thread. Those of the vectors stay in shared memory if they are longer than this.
inline constexpr Bucket kEighJacobiBuckets[] = {{kC | kZ, 8},     {kEveryType, 12}, {kEveryType, 16},
                                                {kEveryType, 20}, {kS | kD, 24},    {kEveryType, 32}};
inline constexpr int kMostJacobiRowBytes = 256;

}  // namespace shoal::impl
