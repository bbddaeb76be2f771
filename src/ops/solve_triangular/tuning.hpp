// The buckets and crossovers of solve_triangular.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/common/views.hpp"
#include "ops/solve_triangular/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 5) ----

inline bool blas_is_faster(Context& /*context*/, const TriangularSystem& s) {
  const Index n = s.a.rows;
  return n * size_of(s.a.dtype) > 512 || (s.a.count <= 2 && n * n * s.b.cols >= 2048);
}

// The right-hand sides that go together when the matrix is shared.
inline constexpr int kSharedTriangleColumns = 128;

// ---- GPU (H200) ----

// For the order and for the number of right-hand sides.
inline constexpr Bucket kTriangularThreadBuckets[] = {{kEveryType, 4}};
// The width of a tile. The widest serves any order.
inline constexpr Bucket kTriangularTeamBuckets[] = {{kEveryType, 8}, {kEveryType, 16}, {kEveryType, 32}};

// Halving stops at this order.
inline constexpr int kLargestTriangularLeaf = 128;

// A team goes through the whole triangle alone, which is slow unless there are enough teams to fill the GPU.
inline bool halves_are_faster(Context& context, const TriangularSystem& s) {
  return s.a.count * ceil_div(s.b.cols, 32) < Index{4} * context.device->multiprocessors;
}

// ---- Both ----

// It spares reading the triangle for each system, and costs a pass over B and, on a GPU, a few launches.
inline bool side_by_side_is_faster(Context& context, const TriangularSystem& s) {
  const Index n = s.a.rows;
  if (n <= 4 || 4 * s.b.cols > smaller<Index>(n + 3, 64) || sharing(s.a) < 16) return false;
  return s.a.count * n * n >= (context.on_gpu() ? 1 << 22 : 1 << 14);
}

}  // namespace shoal::impl
