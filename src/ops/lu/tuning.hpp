// The buckets and crossovers of lu_factor, solve and lu_solve.
#pragma once

#include <array>

#include "gpu/buckets.hpp"
#include "ops/lu/methods.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

// Lanes are ahead while a group stays near the second-level cache in size, and is not mostly empty.
inline bool lapack_is_faster(Context& /*context*/, const Elimination& p) {
  const Index n = p.steps(), reach = is_complex(p.a.dtype) ? 128 : 176;
  const Index few = smaller<Index>(n / 4, is_single(p.a.dtype) ? 12 : 6);
  return n >= 12 && (Index{p.a.rows} * (Index{p.a.cols} + p.x.cols) > reach * reach || p.a.count <= few);
}

// They take one thread for a matrix, where LAPACK would give all its threads to each of a few large ones.
inline bool row_lanes_are_faster(Context& context, const Elimination& p) {
  const Index entries = Index{p.a.rows} * larger(p.a.cols, p.x.cols);
  // A matrix in each lane stays ahead longer if only a few solutions are stored.
  const int least = p.lu || p.x.cols > 4 ? 80 : (p.a.dtype == SHOAL_FLOAT32 ? 136 : 104);
  return (lapack_is_faster(context, p) || p.steps() >= least) && entries <= (p.a.count >= 4 ? 1 << 20 : 1 << 18);
}

// ---- GPU (H200) ----

// A thread keeps the matrix and the right-hand sides in its 255 registers.
inline constexpr Bucket kLuThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}, {kEveryType, 6}, {kS | kD | kC, 8}};
constexpr int most_lu_thread_columns(int order) { return order <= 4 ? 4 : 1; }

// Without a right-hand side, a team is faster in the largest bucket.
inline bool thread_factors_faster(Context& /*context*/, const Elimination& p) {
  return larger(p.a.rows, p.a.cols) <= largest_order(kLuThreadBuckets, p.a.dtype) - 2;
}

// On AMD, complex128's teams of orders 24 and 32 spill, and so does a warp's float32 panel of 256 x 16.
inline constexpr unsigned kZIfItFits = kSpillsSooner ? 0 : kZ, kTallestWidth = kSpillsSooner ? 8 : 16;

// A thread's rows take at most 216 registers; within that, these shapes are the fastest.
inline constexpr Bucket kLuTeamBuckets[] = {
    {kS | kD | kC, 8, 4},
    {kZ, 8, 8},
    {kS | kD | kC, 12, 4},
    {kS | kD | kC, 16, 8},
    {kZ, 16, 16},
    {kS | kD | kC, 20, 8},
    {kZ, 20, 32},
    {kS | kD, 24, 8},
    {kC | kZIfItFits, 24, 32},
    {kS | kD | kC, 32, 32},
    {kZIfItFits, 32, 32},
    {kS, 36, 16},
    {kD | kC, 36, 32},
    {kZ, 36, 64},
    {kS, 40, 16},
    {kS, 48, 16},
    {kD | kC | kZ, 48, 64},
    {kS, 64, 32},
    {kD | kC, 64, 64},
    {kS, 72, 32},
};

struct LuPanelBucket {
  unsigned types;
  int order, width;
};
// A panel of up to `order` rows takes about 128 registers in each thread of a warp,
inline constexpr LuPanelBucket kLuWarpBuckets[] = {
    {kS, 96, 16},      {kS, 128, 32},      {kS, 160, 24},     {kS, 192, 16}, {kS, 256, kTallestWidth},
    {kD | kC, 96, 16}, {kD | kC, 128, 16}, {kD | kC, 160, 8}, {kZ, 64, 16},  {kZ, 96, 8},
};
// or 64 in each thread of a block.
inline constexpr LuPanelBucket kLuPanelBuckets[] = {
    {kS | kD | kC, 512, 32}, {kS, 1024, 32},     {kS, 2048, 16}, {kS, 4096, 8}, {kD | kC, 1024, 16},
    {kD | kC, 2048, 8},      {kD | kC, 4096, 4}, {kZ, 512, 16},  {kZ, 1024, 8}, {kZ, 2048, 4},
};

// The most warps that a multiprocessor holds.
inline constexpr int kLuWarpsEach = 16;

inline bool warp_is_faster(Context& context, const Elimination& p) {
  if (p.a.dtype == SHOAL_COMPLEX64 && p.a.rows > 96 && p.a.rows <= 128) return false;
  return p.a.count >= context.device->multiprocessors;
}

// Panels spread a matrix over the card, at the cost of many launches.
inline bool block_factors_faster(Context& /*context*/, const Elimination& p) {
  return p.a.rows <= (p.a.count < 32 ? 128 : 256);
}

// The team and block kernels solve for four columns at a time, so triangular solves overtake them on many.
inline bool has_few_sides(Context& /*context*/, const Elimination& p) {
  return p.x.cols <= 8 || (p.a.rows <= 32 && p.x.cols <= 32);
}

// Its panels take several multiprocessors, where ours take one.
inline bool cusolver_is_faster(Context& /*context*/, const Elimination& p) {
  if (p.a.rows > largest_order(kLuPanelBuckets, p.a.dtype)) return p.steps() >= 256 && p.a.count <= 4;
  return p.a.count == 1 && p.steps() > std::array{1536, 1024, 384, 96}[p.a.dtype - SHOAL_FLOAT32];
}

// For up to two right-hand sides, a solve with given factors costs little beside the fastest way to factor.
inline bool block_solves_faster(Context& context, const Elimination& p) {
  if (!has_few_sides(context, p) || (cusolver_is_faster(context, p) && cusolver_fits(context, p))) return false;
  const bool by_warps = fits_a_bucket<kLuWarpBuckets>(context, p) && warp_is_faster(context, p);
  return p.x.cols > 2 || (!by_warps && block_factors_faster(context, p));
}

// ---- Both ----

inline bool sharing_is_faster(Context& context, const Elimination& p) { return gains_from_sharing(context, p.a, p.x); }

}  // namespace shoal::impl
