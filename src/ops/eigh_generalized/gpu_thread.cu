// The generalized problem with a pencil in each GPU thread, in one kernel.
#include "gpu/staging.hpp"
#include "ops/eigh_generalized/reduction.hpp"
#include "ops/eigh_generalized/tuning.hpp"

namespace shoal::impl {
namespace {

// A smaller pencil is padded with zeros in A and the identity in B. w and v come transposed, as d and z are.
template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) pencil_thread_kernel(const SHOAL_GRID_CONSTANT Pencil p) {
  using R = Real<T>;
  constexpr Fixed<N> kN;
  const Eigenproblem& s = p.standard;
  const gpu::Stage<T, N * N> stage(s.a.count);
  T a[N][N], l[N][N], z[N][N];
  R d[1][N], inverse[N];
  stage.load(a, s.a), stage.load(l, p.b);
  SHOAL_UNROLL
  for (int i = 0; i < N; ++i) l[i][i] = i < s.a.rows ? l[i][i] : T(1);
  const R factor_info =
      p.factor_info && stage.in_batch() ? R(*p.factor_info.pointer<std::int32_t>(stage.matrix())) : R(0);
  const R prepared = prepare_lane(kN, a, l, inverse, p, factor_info);
  const R info =
      conclude_lane(kN, d[0], z, true, l, inverse, p, prepared, solve_by_jacobi<T>(kN, a, d[0], z, s, true, false));
  if (stage.in_batch()) s.info[stage.matrix()] = static_cast<std::int32_t>(info);
  stage.store(s.w, d, 0, s.first);
  if (s.v) stage.store(s.v, z, s.first, 0);
}

}  // namespace

void pencil_thread(Context& context, const Pencil& pencil) {
  Pencil p = pencil;
  p.standard.w = p.standard.w.transposed(), p.standard.v = p.standard.v.transposed();
  gpu::with_bucket<kPencilThreadBuckets>(p.b.dtype, p.b.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, pencil_thread_kernel<T, N>, gpu::Stage<T, N * N>::grid(p.b.count), p);
  });
}

}  // namespace shoal::impl
