// Pivoted QR with a matrix in each GPU thread.
#include "gpu/householder_thread.hpp"
#include "ops/pivoted_qr/pivoting.hpp"
#include "ops/pivoted_qr/tuning.hpp"

namespace shoal::impl {
namespace {

// A smaller matrix is padded with zeros, which come last among equals. The batches come transposed, as the registers
// are.
template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize) pivoted_thread_kernel(const SHOAL_GRID_CONSTANT PivotedQr p) {
  using R = Real<T>;
  constexpr Fixed<N> kOrder;
  const gpu::Stage<T, N * N> stage(p.a.count);
  T a[N][N], tau[1][N];
  R powers[N], squares[N], origins[N];
  stage.load(a, p.a);
  const R info = factor_with_pivots<T>(kOrder, kOrder, kOrder, a, tau[0], ColumnLists<R>{powers, squares, origins});
  if (stage.in_batch()) p.info[stage.matrix()] = static_cast<std::int32_t>(info);
  std::int32_t permutation[1][N];
  SHOAL_UNROLL
  for (int j = 0; j < N; ++j) permutation[0][j] = static_cast<std::int32_t>(origins[j]);
  stage.store(p.permutation, permutation);
  gpu::store_factors(stage, p, a, tau, info);
}

}  // namespace

void pivoted_thread(Context& context, const PivotedQr& problem) {
  PivotedQr p = problem;
  for (Batch* batch : {&p.a, &p.factors, &p.tau, &p.q, &p.r, &p.permutation}) *batch = batch->transposed();
  gpu::with_bucket<kPivotedThreadBuckets>(p.a.dtype, larger(p.a.rows, p.a.cols), [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, pivoted_thread_kernel<T, N>, gpu::Stage<T, N * N>::grid(p.a.count), p);
  });
}

}  // namespace shoal::impl
