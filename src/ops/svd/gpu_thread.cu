// svd by Jacobi's method, with a matrix in each GPU thread's registers.
#include "gpu/staging.hpp"
#include "ops/svd/by_columns.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/jacobi.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

// Two kernels would lose a step of occupancy for a few registers. 0 leaves the choice to the compiler.
template <class T, int N, bool kVectors>
constexpr int kLeastBlocks =
    kVectors ? (kDtype<T> == SHOAL_COMPLEX64 && N == 3 ? 10 : 0) : (sizeof(T) == 16 && N == 4 ? 8 : 0);

template <class T, int N, bool kVectors>
__global__ void __launch_bounds__(gpu::kLaneBlockSize, (kLeastBlocks<T, N, kVectors>))
    svd_thread_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT ByColumns io) {
  using R = Real<T>;
  const gpu::Stage<T, N * N> stage(p.a.count);
  T u[N][N], v[N][N], spare[N];
  R s[1][N];
  stage.load(u, io.a);
  const Triplets<R, T(*)[N], Fixed<N>, Fixed<N>> t = {s[0], u, v, {}, {}, {}, {}, kVectors, kVectors};
  const bool graded = is_graded<WholeColumns, R>(t.m, t.n, u);
  // The mark waits in memory. Kept in a register, it makes nvcc recompute the address of each staged element.
  if (stage.in_batch()) p.info[stage.matrix()] = graded ? kAgain : 0;
  const auto [info, excess] = svd_by_jacobi<WholeColumns>(t, p, spare);
  if (stage.in_batch()) {
    std::int32_t& code = p.info[stage.matrix()];
    if (info != 0) code = std::int32_t(mark_graded(info, code == kAgain));
    if (p.excess) *p.excess.pointer<R>(stage.matrix()) = excess;
  }
  stage.store(io.s, s);
  if constexpr (kVectors) stage.store(io.u, u), stage.store(io.v, v);
}

}  // namespace

void svd_thread(Context& context, const SvdProblem& p) {
  gpu::with_bucket<kSvdThreadBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, p.u || p.vh ? svd_thread_kernel<T, N, true> : svd_thread_kernel<T, N, false>,
                gpu::Stage<T, N * N>::grid(p.a.count), p, ByColumns(p));
  });
}

}  // namespace shoal::impl
