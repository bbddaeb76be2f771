// Systems that share their matrix, with a right-hand side in each GPU thread. A block keeps the record in shared
// memory, and moves its vectors through there, so that they are read and written along memory.
#include "gpu/async_copy.hpp"
#include "gpu/householder_tile.hpp"
#include "ops/lstsq/basis.hpp"
#include "ops/lstsq/tuning.hpp"

namespace shoal::impl {
namespace {

// The systems of a block, which lie within one run.
struct Systems {
  Index first;
  int count;

  // Calls f(system of the block, row, element) over the columns `x`, with neighbouring threads on neighbours in memory.
  template <class T, class F>
  SHOAL_DEVICE void walk(const Batch& x, int col, F f) const {
    const SmallDivisor by_rows(x.rows);
    if (x.cols == 1 && x.dense()) {
      T* data = x.pointer<T>(first);
      SHOAL_UNROLL_BY(4)
      for (int e = gpu::thread_index(); e < count * x.rows; e += gpu::block_size())
        f(by_rows.divide(e), e - by_rows.divide(e) * x.rows, data[e]);
      return;
    }
    SHOAL_UNROLL_BY(1)
    for (int e = gpu::thread_index(); e < count * x.rows; e += gpu::block_size()) {
      const int system = by_rows.divide(e), row = e - system * x.rows;
      f(system, row, x.matrix<T>(first + system)(row, col));
    }
  }
};

template <class T, int K>
__global__ void __launch_bounds__(kMostBasisThreads)
    lstsq_basis_kernel(const SHOAL_GRID_CONSTANT LeastSquares p, const SHOAL_GRID_CONSTANT Batch records, Index run) {
  using R = Real<T>;
  using Of = Record<T, K>;
  const int threads = gpu::block_size(), own = gpu::thread_index(), length = records.rows * K, pitch = p.a.rows | 1;
  const Index blocks = ceil_div(run, threads), which = gpu::block_index() / blocks;
  const Index start = (gpu::block_index() - which * blocks) * threads;
  const Systems systems = {which * run + start, int(smaller<Index>(run - start, threads))};
  const Index m = systems.first + own;
  const bool in_batch = own < systems.count;

  T *lines = gpu::shared_memory<T>(), *vectors = lines + length, *vector = vectors + own * pitch;
  auto* codes = reinterpret_cast<std::int32_t*>(vectors + threads * pitch);
  const T* given = records.pointer<T>(systems.first);
  SHOAL_UNROLL_BY(1)
  for (int e = own; e < length; e += threads) gpu::start_copy(lines + e, given + e);
  const Of record = {reinterpret_cast<const typename Of::Line*>(lines), p.a.rows};

  BasisSolver<T, K> solver(p, record);
  SHOAL_UNROLL_BY(1)
  for (int col = 0; col < p.b.cols; ++col) {
    systems.walk<T>(p.b, col,
                    [&](int system, int i, const T& x) { gpu::start_copy(vectors + system * pitch + i, &x); });
    gpu::finish_copies();
    if (in_batch) {
      T x[K];
      const R residual = solver.solve(vector, x);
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
  const gpu::Grid grid = {p.a.count / run * ceil_div(run, threads), threads, std::size_t(bytes(threads))};
  gpu::with_bucket<kBasisBuckets>(p.a.dtype, p.a.cols, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, lstsq_basis_kernel<T, kBucket.order>, grid, p, records, run);
  });
}

}  // namespace shoal::impl
