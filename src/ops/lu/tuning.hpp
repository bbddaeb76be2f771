// The buckets and crossovers of lu_factor, solve and lu_solve.
#pragma once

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
  const Index entries = Index{p.a.rows} * p.a.cols;
  return (lapack_is_faster(context, p) || p.steps() >= 80) && entries <= (p.a.count >= 4 ? 1 << 20 : 1 << 18);
}

// ---- GPU (H200) ----

// A thread keeps the matrix and the right-hand sides in its 255 registers.
inline constexpr Bucket kLuThreadBuckets[] = {{kEveryType, 3}, {kEveryType, 4}, {kEveryType, 6}, {kS | kD | kC, 8}};
constexpr int most_lu_thread_columns(int order) { return order <= 4 ? 4 : 1; }

// Without a right-hand side, a team is faster in the largest bucket.
inline bool thread_factors_faster(Context& /*context*/, const Elimination& p) {
  return larger(p.a.rows, p.a.cols) <= largest_order(kLuThreadBuckets, p.a.dtype) - 2;
}

// A thread's rows take at most 144 registers; within that, these shapes are the fastest.
inline constexpr Bucket kLuTeamBuckets[] = {
    {kS | kD | kC, 8, 4}, {kZ, 8, 8},           {kS | kD | kC, 12, 4}, {kS | kD | kC, 16, 8}, {kZ, 16, 16},
    {kS | kD, 24, 8},     {kEveryType, 32, 32}, {kS, 48, 16},          {kS, 64, 32},          {kD | kC, 64, 64},
};

// The team and block kernels solve for four columns at a time, so triangular solves overtake them on many.
inline bool has_few_sides(Context& /*context*/, const Elimination& p) {
  return p.x.cols <= 8 || (p.a.rows <= 32 && p.x.cols <= 32);
}

// It spreads one matrix over the card, where our kernels give each matrix one block.
inline bool cusolver_is_faster(Context& /*context*/, const Elimination& p) {
  const int n = p.steps();
  return n >= 256 && p.a.count <= (n < 512 ? 1 : smaller(2 + n / 2048, 4));
}

inline bool block_solves_faster(Context& context, const Elimination& p) {
  return has_few_sides(context, p) && !(cusolver_is_faster(context, p) && cusolver_fits(context, p));
}

// ---- Both ----

// Below this order, one pass that reads the factors again for each system beats the passes that read them once.
inline bool sharing_is_faster(Context& context, const Elimination& p) {
  return p.a.rows > 8 && gains_from_sharing(context, p.a, p.x);
}

}  // namespace shoal::impl
