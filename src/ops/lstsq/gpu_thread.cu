// The QR driver with a matrix and one right-hand side in each GPU thread.
#include "gpu/staging.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/tuning.hpp"

namespace shoal::impl {
namespace {

// A smaller matrix is padded with zeros. a, b and x come transposed, as the registers are.
template <class T, int M, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) lstsq_thread_kernel(const SHOAL_GRID_CONSTANT LeastSquares p) {
  using R = Real<T>;
  const gpu::Stage<T, M * N> stage(p.a.count);
  T a[N + 1][M], tau[N + 1];
  R powers[N + 1], residual;
  stage.load(reinterpret_cast<T(&)[N][M]>(a), p.a);
  stage.load(reinterpret_cast<T(&)[1][M]>(a[N]), p.b);
  constexpr Fixed<M> kRows;
  constexpr Fixed<N + 1> kWidth;
  const bool finite = scale_columns(kRows, kWidth, a, powers);
  factor_columns(kRows, kWidth, Fixed<N>{}, a, tau);
  const R info = substitute_back<T>(kRows, Fixed<N>{}, kWidth, p.a.rows, a, powers, &residual, p.rcond, finite, R(1));
  stage.store(p.x, reinterpret_cast<T(&)[1][N]>(a[N]));
  if (!stage.in_batch()) return;
  p.info[stage.matrix()] = static_cast<std::int32_t>(info);
  if (p.residuals) *p.residuals.pointer<R>(stage.matrix()) = residual;
  if (p.rank) *p.rank.pointer<std::int32_t>(stage.matrix()) = info == 0 ? p.a.rows : 0;
}

}  // namespace

void lstsq_thread(Context& context, const LeastSquares& problem) {
  LeastSquares p = problem;
  for (Batch* batch : {&p.a, &p.b, &p.x}) *batch = batch->transposed();
  gpu::with_bucket<kLstsqThreadBuckets>(p.a.dtype, int(thread_order(problem)), [&]<class T, Bucket kBucket>() {
    constexpr int M = kBucket.order, N = M / 2;
    gpu::launch(context, lstsq_thread_kernel<T, M, N>, gpu::Stage<T, M * N>::grid(p.a.count), p);
  });
}

}  // namespace shoal::impl
