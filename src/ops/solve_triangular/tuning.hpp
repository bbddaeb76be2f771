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

// The groups of lanes for which the diagonal of a shared matrix is inverted once.
inline constexpr int kSharedTriangleGroups = 8;

// ---- GPU (H200) ----

// For the order and for the number of right-hand sides.
inline constexpr Bucket kTriangularThreadBuckets[] = {{kEveryType, 4}};
// The width of a tile. The widest serves any order.
inline constexpr Bucket kTriangularTeamBuckets[] = {{kEveryType, 8}, {kEveryType, 16}, {kEveryType, 32}};

// While the multiprocessors hold all of its warps.
inline bool chain_pays(const Context& context, const Batch& a, int sides) {
  return a.rows > (a.dtype == SHOAL_COMPLEX128 ? 224 : 320) && sides <= 8 &&
         a.count * sides * ceil_div(a.rows, 32) <= Index{8} * context.device->multiprocessors;
}
inline bool chain_is_faster(Context& context, const TriangularSystem& s) { return chain_pays(context, s.a, s.b.cols); }

// Up to this order, one launch for both triangles of a factorization beats a chain for each.
inline constexpr int kLargestFusedSolve = 512;

inline bool vectors_pay(const Batch& a, int sides) { return sides <= (a.rows <= 32 ? 3 : 2); }
inline bool vectors_are_faster(Context& /*context*/, const TriangularSystem& s) { return vectors_pay(s.a, s.b.cols); }

// A team goes through the whole triangle alone, which is slow unless there are enough teams to fill the GPU.
inline bool wavefront_is_faster(Context& context, const TriangularSystem& s) {
  return s.a.rows > 64 &&
         s.a.count * ceil_div(s.b.cols, 32) < Index{s.a.rows > 128 ? 8 : 2} * context.device->multiprocessors;
}

// Halving stops at this order.
inline constexpr int kLargestTriangularLeaf = 128;

// The same, where a block's shared memory does not hold the tiles of a wavefront.
inline bool halves_are_faster(Context& context, const TriangularSystem& s) {
  return s.a.count * ceil_div(s.b.cols, 32) < Index{4} * context.device->multiprocessors;
}

// With a right-hand side of a shared matrix in each thread: its most bytes, and those up to which that beats the teams.
inline constexpr int kMostSharedSideBytes = 1024, kFastSharedSideBytes = 256;
// A block's threads, and its most sides and their bytes.
inline constexpr int kSharedTriangleThreads = 128, kMostSharedSides = 512, kSharedSidesBytes = 18 << 10;

// ---- Both ----

// It spares reading the triangle for each system. On a GPU it costs a few launches.
inline bool sharing_pays(const Context& context, const Batch& a, int sides) {
  const Index n = a.rows;
  if (sharing(a) < 16 || 4 * sides > n + 3) return false;
  return context.on_gpu() ? sides <= 16 && a.count * n * n >= 1 << 22 : a.count * n * n >= 1 << 10;
}

inline bool sharing_is_faster(Context& context, const TriangularSystem& s) {
  return sharing_pays(context, s.a, s.b.cols);
}

}  // namespace shoal::impl
