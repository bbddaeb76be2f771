// Systems that share their matrix, with a right-hand side in each GPU thread. A block keeps the record in shared
// memory.
#include "ops/common/gpu_sides.hpp"
#include "ops/lstsq/basis.hpp"
#include "ops/lstsq/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int K>
__global__ void __launch_bounds__(kMostBasisThreads, K * sizeof(T) <= 32 ? 6 : 1)
    lstsq_basis_kernel(const SHOAL_GRID_CONSTANT LeastSquares p, const SHOAL_GRID_CONSTANT Batch records, Index run) {
  using R = Real<T>;
  using Of = Record<T, K>;
  using Run = gpu::Packet<T, 16 / sizeof(T)>;
  const int threads = gpu::block_size(), own = gpu::thread_index(), length = records.rows * K, pitch = p.a.rows | 1;
  const Systems systems(run, threads);
  const Index m = systems.first + own;
  const bool in_batch = own < systems.count;

  T *lines = gpu::shared_memory<T>(), *vectors = lines + length, *vector = vectors + own * pitch;
  auto* codes = reinterpret_cast<std::int32_t*>(vectors + threads * pitch);
  const Run* given = reinterpret_cast<const Run*>(records.pointer<T>(systems.first));
  SHOAL_UNROLL_BY(1)
  for (int e = own; e < length / int{16 / sizeof(T)}; e += threads)
    gpu::start_copy(reinterpret_cast<Run*>(lines) + e, given + e);
  const Of record = {reinterpret_cast<const typename Of::Line*>(lines), p.a.rows};

  BasisSolver<T, K> solver(p, record);
  SHOAL_UNROLL_BY(1)
  for (int col = 0; col < p.b.cols; ++col) {
    systems.load(p.b, col, vectors, pitch);
    gpu::finish_copies();
    if (in_batch) {
      // Most right-hand sides need no scaling, nor so the pass that finds it.
      const Projection<T, K> unscaled(record, bool(p.residuals), [&](int i) { return vector[i]; });
      BasisSolver<T, K> attempt = solver;
      T x[K];
      R residual = unscaled.squares;
      attempt.find_solution(unscaled.c, 1, x);
      if (unscaled.is_moderate() && attempt.info() == 0) {
        solver = attempt;
      } else {
        residual = solver.solve(vector, x);
      }
      if (p.residuals) p.residuals.matrix<R>(m)(col, 0) = residual;
      SHOAL_UNROLL
      for (int k = 0; k < K; ++k)
        if (k < p.a.cols) vector[k] = x[k];
      codes[own] = static_cast<std::int32_t>(solver.info());
    }
    gpu::sync_block();
    systems.walk<T>(p.x, col, [&](int system, int i, T& x) { x = vectors[system * pitch + i]; });
    gpu::sync_block();
  }
  if (in_batch) p.info[m] = codes[own], finish_system(p, m, record, codes[own] != 0);
  if (!p.singular_values) return;
  systems.walk<R>(p.singular_values, 0, [&](int system, int k, R& value) {
    value = codes[system] != 0 ? kNaN<R> : record.singular_value(k);
  });
}

}  // namespace

void solve_by_bases_gpu(Context& context, const LeastSquares& p, const Batch& records) {
  const auto bytes = [&](int threads) {
    return records.bytes_each() + threads * ((p.a.rows | 1) * size_of(p.a.dtype) + 4);
  };
  const Index run = sharing(p.a);
  int threads = kMostBasisThreads;
  while (threads > gpu::kWarp && (bytes(threads) > kBasisBytes || threads >= 2 * run)) threads /= 2;
  const gpu::Grid grid = {Systems::blocks(p.a.count, run, threads), threads, std::size_t(bytes(threads))};
  gpu::with_bucket<kBasisBuckets>(p.a.dtype, p.a.cols, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, lstsq_basis_kernel<T, kBucket.order>, grid, p, records, run);
  });
}

}  // namespace shoal::impl
