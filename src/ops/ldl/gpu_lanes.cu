// ldl_factor with a matrix in the registers of each GPU thread.
#include "gpu/launch.hpp"
#include "gpu/staging.hpp"
#include "ops/ldl/lanes.hpp"
#include "ops/ldl/ways.hpp"

namespace shoal::impl {
namespace {

template <class T, int N>
struct InRegisters {
  T (&a)[N][N];
  SHOAL_INLINE T& operator()(int i, int j) const { return a[i][j]; }
};

// The batches come as views in the kernels' order.
template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) ldl_lane_kernel(const SHOAL_GRID_CONSTANT LdlProblem p) {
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

template <class T, int N>
void launch_bucket(Context& context, const LdlProblem& p) {
  gpu::launch(context, ldl_lane_kernel<T, N>,
              {ceil_div(p.a.count, gpu::kLaneBlockSize), gpu::kLaneBlockSize, gpu::Stage<T, N * N>::kSharedBytes}, p);
}

}  // namespace

template <class T>
void ldl_gpu_lanes(Context& context, const LdlProblem& problem) {
  LdlProblem p = problem;
  for (Batch* batch : {&p.a, &p.ld, &p.pivots}) *batch = p.format.view(*batch);
  p.format.n <= 4 ? launch_bucket<T, 4>(context, p) : launch_bucket<T, kLargestLdlLane<T>>(context, p);
}

SHOAL_FOR_EACH_TYPE(ldl_gpu_lanes, void, Context&, const LdlProblem&);

}  // namespace shoal::impl
