// eigh with a matrix in each GPU thread: Householder's reduction and QL in registers.
#include "ops/common/gpu_exact_stage.hpp"
#include "ops/common/gpu_packed_teams.hpp"
#include "ops/eigh/thread_ql.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int N, bool kVectors>
constexpr int kRegisters = ((kVectors ? N * N : N * (N + 1) / 2) * sizeof(T) + (2 * N + 12) * sizeof(Real<T>)) / 4 + 20;

// p.w and p.v come transposed, as d and z are.
template <class T, int N, bool kVectors>
__global__ void __launch_bounds__(gpu::kLaneBlockSize, blocks_with(kRegisters<T, N, kVectors>, gpu::kLaneBlockSize))
    eigh_thread_ql_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p) {
  using R = Real<T>;
  const gpu::ExactStage<T, N * N> stage(p.a.count);
  T a[N][N], z[N][N];
  R d[1][N];
  stage.load(a, p.a);
  const R info = solve_by_ql(a, d[0], z, p, kVectors, true);
  if (stage.in_batch()) p.info[stage.matrix()] = static_cast<std::int32_t>(info);
  stage.store(p.w, d, 0, p.first);
  if constexpr (kVectors) stage.store(p.v, z, p.first, 0);
}

}  // namespace

void eigh_thread_ql(Context& context, const Eigenproblem& problem) {
  Eigenproblem p = problem;
  p.w = p.w.transposed(), p.v = p.v.transposed();
  gpu::with_bucket<kEighThreadQlBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, p.v ? eigh_thread_ql_kernel<T, N, true> : eigh_thread_ql_kernel<T, N, false>,
                gpu::ExactStage<T, N * N>::grid(p.a.count), p);
  });
}

}  // namespace shoal::impl
