// The buckets and crossovers of eigh at orders that no team holds (H100 and H200).
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/scratch.hpp"
#include "gpu/buckets.hpp"
#include "gpu/together_launch.hpp"
#include "ops/eigh/methods.hpp"

namespace shoal::impl {

// The number of matrices for which work is planned. A caller that works in chunks passes slices of its temporaries, and
// the length of those is the same for its last and shorter chunk, whose matrices must get the same bits.
inline Index planned_count(const Eigenproblem& p) {
  const auto whole = [](const Batch& x) {
    return std::accumulate(x.shape, x.shape + x.rank, Index{1}, std::multiplies{});
  };
  return larger(p.a.count, smaller(smaller(whole(p.a), whole(p.w)), whole(p.v ? p.v : p.w)));
}

// A block's registers hold as many tiles as leave a thread room for two vectors. A step mostly waits, so at the order
// `rest` the matrix moves to a kernel of which a multiprocessor holds more blocks.
struct RegisterBucket {
  unsigned types;
  int order, rest, blocks;
};
// The types whose largest bucket spills on AMD.
inline constexpr unsigned kSpilling = kSpillsSooner ? kS | kC : 0;
inline constexpr RegisterBucket kEighRegisterBuckets[] = {
    {kS, 96, 0, 4},      {kS, 176, 96, 2},      {kS & ~kSpilling, 256, 176, 1},
    {kD | kC, 64, 0, 4}, {kD | kC, 112, 64, 2}, {(kD | kC) & ~kSpilling, 192, 112, 1},
    {kZ, 64, 0, 2},      {kZ, 128, 64, 1},
};

// Microseconds for a step of a matrix that is spread over side x side blocks, and fills `load` of their rows.
inline double spread_step_time(shoal_dtype dtype, int side, double load) {
  const double crowding = side * side / 121.0;
  return 2 + 2.3 * crowding * crowding + (size_of(dtype) == 4 ? 0.5 : 0.9) * load * load;
}
// Another square of blocks takes over once it needs less than this part of the time.
inline constexpr double kSpreadHandoverGain = 0.92;

// From these rows for each multiprocessor on, one thread or four share the sums of a root. Below them it is 16.
inline constexpr Index kRowsForSingleThreads = 384, kRowsForFourThreads = 24;

// The reflectors that the transformation back applies at a time.
inline int back_panel(int order) { return order > 384 ? 128 : 64; }

// The pieces into which it cuts a long sum, so that a few matrices give each multiprocessor two tiles.
inline int back_cuts(const Context& context, int order, Index count) {
  const Index tiles = count * ceil_div(order, 64) * (back_panel(order) / 64);
  return int(std::clamp<Index>(smaller<Index>(2 * context.device->multiprocessors / tiles, order / 128), 1, 8));
}

// Where blocks cannot wait for each other, a matrix has one multiprocessor, and scratch for five copies of itself.
// cuSOLVER spreads it over the card, which is faster unless the blocks at work outnumber the matrix's mebibytes.
inline bool cusolver_is_faster(Context& context, const Eigenproblem& p) {
  if (gpu::blocks_together(context) > 0) return false;
  const Index bytes = smaller(Index{p.a.rows} * p.a.rows, Index{1} << 40) * size_of(p.a.dtype);
  return items_that_fit(context, p.a.count, 5 * bytes) <= bytes >> 20;
}

inline bool spread_is_faster(Context& /*context*/, const Eigenproblem& p) {
  return p.a.rows > largest_order(kEighRegisterBuckets, p.a.dtype);
}

inline bool panels_are_faster(Context& context, const Eigenproblem& p) { return spread_is_faster(context, p); }

}  // namespace shoal::impl
