// The buckets and crossovers of svd.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

constexpr bool cpu_starts_with_qr(Index m, Index n) { return m > 16 && m > 2 * n; }

// A group of lanes takes as long as about n / 8 calls of LAPACK, and falls behind once it leaves the cache,
// which is later without vectors.
inline bool lapack_is_faster(Context& /*context*/, const SvdProblem& p) {
  const Index n = p.a.cols, size = size_of(p.a.dtype);
  return n > (size == 16 ? 104 : (size == 8 ? 136 : 160)) + (p.u || p.vh ? 0 : 24) || (n >= 16 && p.a.count <= n / 8);
}

inline bool jacobi_lanes_are_faster(Context& /*context*/, const SvdProblem& p) {
  return p.jacobi() || p.a.rows <= (is_complex(p.a.dtype) ? 2 : 4);
}

// Bidiagonal QR needs four registers in flight on small real matrices. Larger ones have their own parallelism, and with
// AVX-512 should take one register so as to stay in cache.
inline constexpr int kMostColumnsInFourRegisters = 12, kMostColumnsInTwoRegisters = 24;

// ---- GPU (H200) ----

inline constexpr Bucket kSvdThreadBuckets[] = {{kEveryType, 2}, {kEveryType, 3}, {kEveryType, 4}, {kS, 6}, {kS, 8}};

// Bidiagonal QR in a thread: with vectors, and without.
inline constexpr Bucket kSvdThreadQrBuckets[] = {{kS | kD | kC, 6}, {kS, 8}};
inline constexpr Bucket kSvdThreadValuesBuckets[] = {{kEveryType, 6}, {kS | kD | kC, 8}};
inline bool thread_qr_is_faster(Context& /*context*/, const SvdProblem& p) { return p.a.rows > 4 || p.bidiagonal(); }

// A thread's rows take at most 128 registers.
inline constexpr int kMostTeamRows = 8;
inline constexpr Bucket kSvdTeamBuckets[] = {{kS | kD, 6, 2}, {kS | kD | kC, kMostTeamRows, 2}, {kZ, kMostTeamRows, 4}};

struct ReductionBucket {
  unsigned types;
  int order, threads;  // along each side of a square
  int rest;            // the order at which a kernel with fewer threads or registers takes over
};
inline constexpr ReductionBucket kSvdReduceBuckets[] = {
    {kS | kD | kC, 16, 2, 0}, {kS | kD, 24, 4, 16},   {kS | kD | kC, 32, 4, 16},  //
    {kS, 48, 4, 32},          {kS, 64, 8, 48},        {kS, 96, 8, 48},
    {kS, 128, 16, 96},        {kS, 192, 16, 96},  //
    {kD, 48, 8, 32},          {kD | kC, 64, 8, 32},   {kD, 72, 8, 32},
    {kD, 80, 16, 64},         {kD | kC, 128, 16, 64}, {kD | kC, 160, 16, 64},  //
    {kZ, 12, 2, 0},           {kZ, 24, 4, 12},        {kZ, 48, 8, 24},
    {kZ, 96, 16, 48},         {kZ, 128, 16, 48},
};

// Where a warp holds several float32 matrices, another pass through memory pays only for the sake of fewer registers.
inline bool hands_over(const ReductionBucket& bucket, const Batch& a) {
  return a.dtype != SHOAL_FLOAT32 || bucket.threads > 4 || (bucket.order > 32 && a.rows <= 40);
}

// The threads that share two vectors on the way back.
inline constexpr Bucket kSvdBackBuckets[] = {
    {kS, 16, 1},      {kS, 32, 1},       {kS, 40, 1},       {kS, 64, 2},      {kS, 80, 2},
    {kS, 128, 4},     {kS, 160, 4},      {kS, 192, 4},  //
    {kD | kC, 16, 1}, {kD | kC, 20, 1},  {kD | kC, 32, 2},  {kD | kC, 40, 2}, {kD | kC, 64, 4},
    {kD | kC, 80, 4}, {kD | kC, 128, 4}, {kD | kC, 160, 8},  //
    {kZ, 16, 2},      {kZ, 32, 4},       {kZ, 64, 4},       {kZ, 96, 8},      {kZ, 128, 8},
};

// QR on the bidiagonal matrix, by its real type: with vectors, and without. Divide and conquer is faster beyond.
inline constexpr Bucket kSvdRowsBuckets[] = {{kD, 8, 2}, {kS, 10, 2}, {kS, 12, 2}};
inline constexpr Bucket kSvdValuesBuckets[] = {{kS | kD, 8, 0}, {kS | kD, 16, 0}, {kS | kD, 24, 0}};

// A matrix has few threads, so it takes many to fill the card. Of the teams, it beats only that of complex128.
inline bool rows_are_faster(Context& context, const SvdProblem& p) {
  return p.a.count >= Index{80} * context.device->multiprocessors &&
         p.a.rows > (p.a.dtype == SHOAL_COMPLEX128 ? 4 : kMostTeamRows);
}

// Whether a triplet of divide and conquer gets two threads: where shared memory or the batch leaves too few otherwise.
inline bool splits_triplets(const Context& context, const SvdProblem& p) {
  return ((p.u || p.vh) && p.a.rows > (is_single(p.a.dtype) ? 128 : 80)) ||
         p.a.count * p.a.rows < Index{256} * context.device->multiprocessors;
}

// The polar iteration takes a few hundred launches. The Gram matrix of a longer matrix has too few tiles.
inline bool suits_products(const Batch& a) { return a.cols >= 224 && a.rows <= Index{8} * a.cols; }

// Unlike `block`, it spreads a matrix over the card.
inline bool polar_is_faster(Context& context, const SvdProblem& p) {
  const int n = p.a.cols;
  return suits_products(p.a) && (n > 448 || p.a.count <= context.device->multiprocessors / (n > 320 ? 2 : 8));
}

// It also pays wherever it brings the matrix into registers, and the reduction needs a square.
inline bool gpu_starts_with_qr(Context& context, const SvdProblem& p) {
  const Index m = p.a.rows, n = p.a.cols;
  if (m <= kMostTeamRows || m == n) return false;
  if (p.jacobi()) return n <= kMostTeamRows || m > 2 * n;
  if (n <= largest_order(kSvdReduceBuckets, p.a.dtype)) return true;
  return !p.bidiagonal() && polar_is_faster(context, p) ? p.u.cols > n : m > 2 * n;
}

// cuSOLVER takes one matrix at a time, and gives it the whole card. That beats only a thread for each.
inline bool cusolver_is_faster(Context& /*context*/, const SvdProblem& p) {
  return p.bidiagonal() && p.a.count <= Index{p.a.cols} * p.a.cols / 128;
}

}  // namespace shoal::impl
