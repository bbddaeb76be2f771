// Matrix functions with a matrix in the registers of each GPU thread, in one kernel.
#include "ops/common/eigenpairs.hpp"
#include "ops/common/gpu_exact_stage.hpp"
#include "ops/hermitian_functions/spectrum.hpp"
#include "ops/hermitian_functions/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize)
    function_thread_kernel(const SHOAL_GRID_CONSTANT MatrixFunction p) {
  constexpr Fixed<N> kN;
  const Eigenproblem& s = p.spectrum;
  const gpu::ExactStage<T, N * N> stage(s.a.count);
  T a[N][N], z[N][N], scaled[N];
  Real<T> d[N];
  stage.load(a, s.a);
  const Real<T> solved = solve_by_jacobi<T>(kN, a, d, z, s, true, false);
  const ScalarFunction f = p.f.at<Real<T>>(smaller(stage.matrix(), s.a.count - 1));
  const Real<T> info = map_spectrum(kN, s.a.rows, d, d, f, Real<T>(f.floor), solved);
  rebuild_lane(kN, a, d, z, scaled, info);
  if (stage.in_batch()) s.info[stage.matrix()] = static_cast<std::int32_t>(info);
  stage.store(s.v, a);
}

}  // namespace

void function_thread(Context& context, const MatrixFunction& p) {
  const Batch& a = p.spectrum.a;
  gpu::with_bucket<kFunctionThreadBuckets>(a.dtype, a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, function_thread_kernel<T, N>, gpu::ExactStage<T, N * N>::grid(a.count), p);
  });
}

}  // namespace shoal::impl
