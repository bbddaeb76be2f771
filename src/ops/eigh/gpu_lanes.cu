// eigh with a matrix in each GPU thread: Jacobi in registers.
#include "gpu/launch.hpp"
#include "gpu/staging.hpp"

#include "ops/eigh/jacobi.hpp"
#include "ops/eigh/ways.hpp"

namespace shoal::impl {
namespace {

// A smaller matrix is padded with zeros, which no rotation touches. p.w and p.v come transposed, as d and z are.
template <class T, int N, bool kVectors>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) eigh_lane_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p) {
  using R = Real<T>;
  const gpu::Stage<T, N * N> stage(p.a.count);
  T a[N][N], z[N][N];
  R d[1][N];
  stage.load(a, p.a);
  const R info = solve_by_jacobi<T>(Fixed<N>{}, a, d[0], z, p, kVectors, true);
  if (stage.in_batch()) p.info[stage.matrix()] = static_cast<std::int32_t>(info);
  stage.store(p.w, d, 0, p.first);
  if constexpr (kVectors) stage.store(p.v, z, p.first, 0);
}

template <class T, int N, int... Larger>
void launch_bucket(Context& context, const Eigenproblem& p) {
  if constexpr (N < kLargestLaneOrder<T>) {
    if (p.a.rows > N) return launch_bucket<T, Larger...>(context, p);
  }
  const gpu::Grid grid = {ceil_div(p.a.count, gpu::kLaneBlockSize), gpu::kLaneBlockSize,
                          gpu::Stage<T, N * N>::kSharedBytes};
  gpu::launch(context, p.v ? eigh_lane_kernel<T, N, true> : eigh_lane_kernel<T, N, false>, grid, p);
}

}  // namespace

template <class T>
void eigh_gpu_lanes(Context& context, const Eigenproblem& problem) {
  Eigenproblem p = problem;
  p.w = p.w.transposed(), p.v = p.v.transposed();
  launch_bucket<T, 2, 3, 4, 6, 8>(context, p);
}

SHOAL_FOR_EACH_TYPE(eigh_gpu_lanes, void, Context&, const Eigenproblem&);

}  // namespace shoal::impl
