// LU with a matrix in each GPU thread's registers.
#include "gpu/staging.hpp"
#include "ops/common/pivots.hpp"
#include "ops/lu/elimination.hpp"
#include "ops/lu/tuning.hpp"

namespace shoal::impl {
namespace {

// A smaller matrix is padded with zeros, which no pivot search chooses. kSides is 0 for factoring alone.
// p.pivots comes as a row.
template <class T, int N, int kSides>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) lu_thread_kernel(const SHOAL_GRID_CONSTANT Elimination p) {
  constexpr Fixed<N> n;
  const gpu::Stage<T, N * larger(N, kSides)> stage(p.a.count);
  const int steps = p.steps();
  T a[N][N];
  std::int32_t pivots[1][N];
  stage.load(a, p.a);
  bool finite = true, shrunk = false, in_range = true;
  if constexpr (kSides == 0) {
    finite = entries_are_below<T>(a, n, n, kInfinity<T>);
  } else {
    const EntryRange<T> of_a(a, n, n);
    finite = of_a.finite, shrunk = p.factored ? stage.in_batch() && p.is_marked(stage.matrix()) : of_a.huge;
    scale_where<T>(shrunk && !p.factored, a, n, n, kShrink<T>);
  }

  if (kSides > 0 && p.factored) {
    stage.load(pivots, p.pivots);
    SHOAL_UNROLL
    for (int k = 0; k < N; ++k) {
      const bool valid = IndexRange{1, steps}.contains(pivots[0][k]);
      in_range &= valid || k >= steps;
      pivots[0][k] = valid ? pivots[0][k] - 1 : k;
    }
  } else {
    eliminate<T>(a, n, n, pivots[0], p.pivoting);
  }

  std::int32_t info = elimination_info<T>(a, n, finite);
  if (info > steps) info = 0;
  if constexpr (kSides == 0) {
    finish_factors<T>(a, n, n, pivots[0], p.fails(info));
    stage.store(p.lu, a);
    stage.store(p.pivots, pivots);
  } else {
    constexpr Fixed<kSides> sides;
    T x[N][kSides];
    stage.load(x, p.b);
    SHOAL_UNROLL
    for (int k = 0; k < smaller(N, kSides); ++k) x[k][k] = p.b ? x[k][k] : T(1);
    const EntryRange<T> of_b(x, n, sides);
    if (!of_b.finite) info = SHOAL_INFO_NOT_FINITE;
    if (!in_range) info = SHOAL_INFO_BAD_INDEX;
    substitute_in_range<T>(a, n, pivots[0], x, sides, p.transposed, shrunk, of_b.huge);
    spoil_where<T>(info != 0, x, n, sides);
    stage.store(p.x, x);
  }
  if (stage.in_batch()) p.info[stage.matrix()] = info;
}

template <class T, int N, int kSides>
void launch_kernel(Context& context, const Elimination& p) {
  gpu::launch(context, lu_thread_kernel<T, N, kSides>, gpu::Stage<T, N * larger(N, kSides)>::grid(p.a.count), p);
}

}  // namespace

void lu_thread(Context& context, const Elimination& problem) {
  Elimination p = problem;
  p.pivots = p.pivots.transposed();
  gpu::with_bucket<kLuThreadBuckets>(p.a.dtype, larger(p.a.rows, p.a.cols), [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    if (!p.x) return launch_kernel<T, N, 0>(context, p);
    p.x.cols <= 1 ? launch_kernel<T, N, 1>(context, p) : launch_kernel<T, N, most_lu_thread_columns(N)>(context, p);
  });
}

}  // namespace shoal::impl
