// ldl_factor with a matrix in the registers of each GPU thread.
#include "gpu/staging.hpp"
#include "ops/ldl/lanes.hpp"
#include "ops/ldl/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int N>
struct InRegisters {
  T (&a)[N][N];
  SHOAL_INLINE T& operator()(int i, int j) const { return a[i][j]; }
};

// The batches come as views in the kernels' order.
template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) ldl_thread_kernel(const SHOAL_GRID_CONSTANT LdlProblem p) {
  using Factorization = LaneLdl<T, Fixed<N>, InRegisters<T, N>>;
  const gpu::Stage<T, N * N> stage(p.a.count);
  T a[N][N];
  typename Factorization::Row rows[N];
  Real<T> found[N] = {};
  stage.load(a, p.a);
  const auto info = static_cast<std::int32_t>(Factorization({}, {a}, p.format, rows).factor(found));

  if (stage.in_batch()) p.info[stage.matrix()] = info;
  std::int32_t pivots[N][1];
  SHOAL_UNROLL
  for (int i = 0; i < N; ++i) {
    pivots[i][0] = static_cast<std::int32_t>(found[i]);
    SHOAL_UNROLL
    for (int j = 0; j < N; ++j) a[i][j] = info < 0 ? filled<T>(kNaN<T>) : (j > i ? T(0) : a[i][j]);
  }
  stage.store(p.ld, a);
  stage.store(p.pivots, pivots);
}

}  // namespace

void ldl_thread(Context& context, const LdlProblem& problem) {
  LdlProblem p = problem;
  for (Batch* batch : {&p.a, &p.ld, &p.pivots}) *batch = p.format.view(*batch);
  gpu::with_bucket<kLdlThreadBuckets>(p.a.dtype, p.format.n, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, ldl_thread_kernel<T, N>, gpu::Stage<T, N * N>::grid(p.a.count), p);
  });
}

}  // namespace shoal::impl
