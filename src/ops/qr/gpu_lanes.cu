// QR with a matrix in each GPU thread.
#include "gpu/launch.hpp"
#include "gpu/staging.hpp"
#include "ops/qr/householder.hpp"
#include "ops/qr/ways.hpp"

namespace shoal::impl {
namespace {

// A smaller matrix is padded with zeros, for which H = I. The batches come transposed, as the registers are.
template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) qr_lane_kernel(const SHOAL_GRID_CONSTANT QrProblem p) {
  using R = Real<T>;
  constexpr Fixed<N> kOrder;
  const gpu::Stage<T, N * N> stage(p.a.count);
  T a[N][N], tau[1][N];
  R powers[N];
  stage.load(a, p.a);
  const bool finite = scale_columns(kOrder, kOrder, a, powers);
  factor_columns(kOrder, kOrder, kOrder, a, tau[0]);
  const R info = qr_info<R>(finite, unscale_columns(kOrder, kOrder, a, powers, true));
  if (stage.in_batch()) p.info[stage.matrix()] = static_cast<std::int32_t>(info);
  spoil(kOrder, tau[0], info);
  SHOAL_UNROLL
  for (int j = 0; j < N; ++j) spoil(kOrder, a[j], info);
  if (p.tau) stage.store(p.tau, tau);
  if (p.q) {
    T q[N][N];
    multiply_columns(kOrder, kOrder, kOrder, a, tau[0], q, Product::form_q);
    stage.store(p.q, q);
  }
  if (p.r) {
    SHOAL_UNROLL
    for (int j = 0; j < N; ++j) clear_below_diagonal(kOrder, j, a[j], info);
  }
  stage.store(p.r ? p.r : p.factors, a);
}

template <class T, int N>
void launch_bucket(Context& context, const QrProblem& p) {
  const gpu::Grid grid = {ceil_div(p.a.count, gpu::kLaneBlockSize), gpu::kLaneBlockSize,
                          gpu::Stage<T, N * N>::kSharedBytes};
  gpu::launch(context, qr_lane_kernel<T, N>, grid, p);
}

}  // namespace

void qr_gpu_lanes(Context& context, const QrProblem& problem) {
  QrProblem p = problem;
  for (Batch* batch : {&p.a, &p.factors, &p.tau, &p.q, &p.r}) *batch = batch->transposed();
  with_type(p.a.dtype, [&]<class T>() {
    larger(p.a.rows, p.a.cols) <= 3 ? launch_bucket<T, 3>(context, p)
                                    : launch_bucket<T, kLargestQrLaneOrder>(context, p);
  });
}

}  // namespace shoal::impl
