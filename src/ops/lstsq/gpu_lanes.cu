// The QR driver with a matrix and one right-hand side in each GPU thread.
#include "gpu/launch.hpp"
#include "gpu/staging.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/ways.hpp"

namespace shoal::impl {
namespace {

// A smaller matrix is padded with zeros. a, b and x come transposed, as the registers are.
template <class T, int M, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) lstsq_lane_kernel(const SHOAL_GRID_CONSTANT LeastSquares p) {
  using R = Real<T>;
  const gpu::Stage<T, M * N> stage(p.a.count);
  T a[N + 1][M], tau[N + 1];
  R powers[N + 1], residual;
  stage.load(reinterpret_cast<T(&)[N][M]>(a), p.a);
  stage.load(reinterpret_cast<T(&)[1][M]>(a[N]), p.b);
  const R info = solve_by_qr(Fixed<M>{}, Fixed<N>{}, Fixed<N + 1>{}, p.a.rows, a, tau, powers, &residual, p.rcond);
  stage.store(p.x, reinterpret_cast<T(&)[1][N]>(a[N]));
  if (!stage.in_batch()) return;
  p.info[stage.matrix()] = static_cast<std::int32_t>(info);
  if (p.residuals) *p.residuals.pointer<R>(stage.matrix()) = residual;
  if (p.rank) *p.rank.pointer<std::int32_t>(stage.matrix()) = info == 0 ? p.a.rows : 0;
}

template <class T, int M, int N>
void launch_bucket(Context& context, const LeastSquares& p) {
  const gpu::Grid grid = {ceil_div(p.a.count, gpu::kLaneBlockSize), gpu::kLaneBlockSize,
                          gpu::Stage<T, M * N>::kSharedBytes};
  gpu::launch(context, lstsq_lane_kernel<T, M, N>, grid, p);
}

}  // namespace

void lstsq_gpu_lanes(Context& context, const LeastSquares& problem) {
  LeastSquares p = problem;
  for (Batch* batch : {&p.a, &p.b, &p.x}) *batch = batch->transposed();
  with_type(p.a.dtype, [&]<class T>() {
    if (problem.a.rows <= 6 && problem.a.cols <= 3) return launch_bucket<T, 6, 3>(context, p);
    launch_bucket<T, kMostLstsqLaneRows, kMostLstsqLaneColumns>(context, p);
  });
}

}  // namespace shoal::impl
