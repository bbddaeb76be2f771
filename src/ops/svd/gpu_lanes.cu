// svd with a matrix in each GPU thread: Jacobi in registers, or bidiagonal QR in scratch memory.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "gpu/staging.hpp"
#include "ops/svd/bidiagonal_qr.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/jacobi.hpp"
#include "ops/svd/ways.hpp"

namespace shoal::impl {
namespace {

// The operands as a kernel holds them, with a column in each row.
struct ByColumns {
  Batch a, u, s, v;
  explicit ByColumns(const SvdProblem& p)
      : a(p.a.transposed()), u(p.u.transposed()), s(p.s.transposed()), v(p.vh.conjugate()) {}
};

template <class T, int N, bool kVectors>
__global__ void __launch_bounds__(gpu::kLaneBlockSize)
    svd_lane_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT ByColumns io) {
  using R = Real<T>;
  const gpu::Stage<T, N * N> stage(p.a.count);
  T u[N][N], v[N][N], spare[N];
  R s[1][N];
  stage.load(u, io.a);
  const Triplets<R, T(*)[N], Fixed<N>, Fixed<N>> t = {s[0], u, v, {}, {}, {}, {}, kVectors, kVectors};
  const bool graded = is_graded<WholeColumns, R>(t.m, t.n, u);
  const auto [info, excess] = svd_by_jacobi<WholeColumns>(t, p, spare);
  if (stage.in_batch()) Outcome<R>{mark_graded(info, graded), excess}.store(p, stage.matrix());
  stage.store(io.s, s);
  if constexpr (kVectors) stage.store(io.u, u), stage.store(io.v, v);
}

template <class T, int N = 2>
void launch_bucket(Context& context, const SvdProblem& p) {
  if constexpr (N < kMostLaneRows<T>) {
    if (p.a.rows > N) return launch_bucket<T, N + (N < 4 ? 1 : 2)>(context, p);
  }
  const gpu::Grid grid = {ceil_div(p.a.count, gpu::kLaneBlockSize), gpu::kLaneBlockSize,
                          gpu::Stage<T, N * N>::kSharedBytes};
  gpu::launch(context, p.u || p.vh ? svd_lane_kernel<T, N, true> : svd_lane_kernel<T, N, false>, grid, p, ByColumns(p));
}

template <bool kLoad, class T>
SHOAL_DEVICE void move_rows(const Batch& batch, Index m, Rows<T> rows) {
  if (!batch) return;
  const Matrix<T> x = batch.matrix<T>(m);
  for (int i = 0; i < batch.rows; ++i) {
    SHOAL_UNROLL_BY(1)
    for (int j = 0; j < batch.cols; ++j) kLoad ? void(rows[i][j] = x.get(i, j)) : x.set(i, j, rows[i][j]);
  }
}

template <class T>
__global__ void __launch_bounds__(gpu::kWarp)
    svd_bidiagonal_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT ByColumns io, T* scratch) {
  const Index m = gpu::block_index() * gpu::kWarp + gpu::thread_index();
  if (m >= p.a.count) return;
  const LaneWork<T> work(p, scratch + m * LaneWork<T>::elements(p));
  const auto t = work.triplets;
  move_rows<true>(io.a, m, t.u);
  svd_by_bidiagonal_qr(t, p, work.spare).store(p, m);
  move_rows<false>(io.s, m, Rows<Real<T>>{t.s, 0}), move_rows<false>(io.u, m, t.u), move_rows<false>(io.v, m, t.v);
}

}  // namespace

template <class T>
void svd_gpu_lanes(Context& context, const SvdProblem& problem) {
  launch_bucket<T>(context, problem);
}

template <class T>
void svd_gpu_bidiagonal(Context& context, const SvdProblem& problem) {
  const Index bytes = LaneWork<T>::elements(problem) * Index{sizeof(T)};
  const Index chunk = items_that_fit(context, problem.a.count, bytes);
  const Scratch scratch(context, chunk * bytes);
  in_chunks(problem.a.count, chunk, [&](Index first, Index length) {
    const SvdProblem p = problem.slice(first, length);
    gpu::launch(context, svd_bidiagonal_kernel<T>, {ceil_div(length, gpu::kWarp), gpu::kWarp}, p, ByColumns(p),
                scratch.get<T>());
  });
}

SHOAL_FOR_EACH_TYPE(svd_gpu_lanes, void, Context&, const SvdProblem&);
SHOAL_FOR_EACH_TYPE(svd_gpu_bidiagonal, void, Context&, const SvdProblem&);

}  // namespace shoal::impl
