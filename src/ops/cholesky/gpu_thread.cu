// cholesky with a matrix in the registers of each GPU thread.
#include "gpu/staging.hpp"
#include "ops/cholesky/rows.hpp"
#include "ops/cholesky/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize)
    cholesky_thread_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p) {
  const gpu::Stage<T, N * N> stage(p.a.count);
  const int n = p.a.rows;
  T a[N][N];
  Real<T> inverses[N];
  stage.load(a, p.a);
  CholeskyStatus<Real<T>> status;
  SHOAL_UNROLL
  for (int i = 0; i < N; ++i) {
    if (i >= n) break;
    status.read(a[i], i);
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) {
      SHOAL_UNROLL
      for (int k = 0; k < j; ++k) a[i][j] = mul_add(a[i][k], -conj(a[j][k]), a[i][j]);
      a[i][j] = a[i][j] * inverses[j];
    }
    inverses[i] = status.finish(a[i], i);
  }

  const auto info = static_cast<std::int32_t>(status.info());
  if (stage.in_batch()) p.info[stage.matrix()] = info;
  SHOAL_UNROLL
  for (int k = 0; k < N * N; ++k) {
    T& x = a[k / N][k % N];
    x = info != 0 ? filled<T>(kNaN<T>) : (k % N > k / N ? T(0) : x);
  }
  if (!p.keep_upper) return stage.store(p.factor, a);
  if (!stage.in_batch()) return;
  const Matrix<T> factor = p.factor.matrix<T>(stage.matrix());
  SHOAL_UNROLL
  for (int k = 0; k < N * N; ++k)
    if (k % N <= k / N && k / N < n) factor.set(k / N, k % N, a[k / N][k % N]);
}

}  // namespace

void cholesky_thread(Context& context, const CholeskyProblem& p) {
  gpu::with_bucket<kCholeskyThreadBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, cholesky_thread_kernel<T, N>, gpu::Stage<T, N * N>::grid(p.a.count), p);
  });
}

}  // namespace shoal::impl
