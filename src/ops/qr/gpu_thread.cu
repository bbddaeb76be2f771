// QR with a matrix in each GPU thread.
#include "gpu/householder_thread.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {
namespace {

// A smaller matrix is padded with zeros, for which H = I. The batches come transposed, as the registers are.
template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) qr_thread_kernel(const SHOAL_GRID_CONSTANT QrProblem p) {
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
  gpu::store_factors(stage, p, a, tau, info);
}

}  // namespace

void qr_thread(Context& context, const QrProblem& problem) {
  QrProblem p = problem;
  for (Batch* batch : {&p.a, &p.factors, &p.tau, &p.q, &p.r}) *batch = batch->transposed();
  gpu::with_bucket<kQrThreadBuckets>(p.a.dtype, larger(p.a.rows, p.a.cols), [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, qr_thread_kernel<T, N>, gpu::Stage<T, N * N>::grid(p.a.count), p);
  });
}

}  // namespace shoal::impl
