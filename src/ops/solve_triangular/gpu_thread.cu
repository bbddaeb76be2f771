// solve_triangular with a system in the registers of each GPU thread.
#include "gpu/staging.hpp"
#include "ops/solve_triangular/diagonal.hpp"
#include "ops/solve_triangular/tuning.hpp"

namespace shoal::impl {
namespace {

template <bool kUpper, class T, int N>
SHOAL_DEVICE void substitute(const T (&a)[N][N], const Divisor<T>* divisors, T (&x)[N][N]) {
  SHOAL_UNROLL
  for (int step = 0; step < N; ++step) {
    const int j = kUpper ? N - 1 - step : step;
    SHOAL_UNROLL
    for (int col = 0; col < N; ++col) {
      SHOAL_UNROLL
      for (int k = 0; k < N; ++k)
        if (kUpper ? k > j : k < j) x[j][col] = mul_add(-a[j][k], x[k][col], x[j][col]);
      x[j][col] = x[j][col] / divisors[j];
    }
  }
}

template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize)
    solve_triangular_thread_kernel(const SHOAL_GRID_CONSTANT TriangularSystem s) {
  using R = Real<T>;
  const gpu::Stage<T, N * N> stage(s.a.count);
  T a[N][N], x[N][N];
  Divisor<T> divisors[N];
  stage.load(a, s.a);
  stage.load(x, s.b);
  Extent<R> extent;
  SHOAL_UNROLL
  for (int k = 0; k < N * N; ++k) extent.add(x[k / N][k % N]);
  const R info = triangular_info(invert_diagonal(Fixed<N>{}, a, divisors, s), extent.probe == 0);
  s.upper ? substitute<true>(a, divisors, x) : substitute<false>(a, divisors, x);
  if (s.info != nullptr && stage.in_batch()) {
    s.info[stage.matrix()] = static_cast<std::int32_t>(info);
    SHOAL_UNROLL
    for (int k = 0; k < N * N; ++k) x[k / N][k % N] = info == 0 ? x[k / N][k % N] : filled<T>(kNaN<T>);
  }
  stage.store(s.x, x);
}

}  // namespace

void solve_triangular_thread(Context& context, const TriangularSystem& s) {
  gpu::with_bucket<kTriangularThreadBuckets>(s.a.dtype, larger(s.b.rows, s.b.cols), [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, solve_triangular_thread_kernel<T, N>, gpu::Stage<T, N * N>::grid(s.a.count), s);
  });
}

}  // namespace shoal::impl
