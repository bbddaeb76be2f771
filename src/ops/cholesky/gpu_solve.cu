// cholesky_solve for a few right-hand sides, with both substitutions in one pass.
#include "gpu/staging.hpp"
#include "math/scaling.hpp"
#include "ops/cholesky/tuning.hpp"
#include "ops/common/gpu_vector_solver.hpp"

namespace shoal::impl {
namespace {

template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize)
    cholesky_solve_thread_kernel(const SHOAL_GRID_CONSTANT CholeskySystem s) {
  const gpu::Stage<T, N * N> stage(s.l.count);
  const int n = s.l.rows;
  T l[N][N], x[N][1];
  stage.load(l, s.l), stage.load(x, s.b);
  TriangularFault fault(n);
  Divisor<T> divisors[N];
  Extent<Real<T>> of_l;
  SHOAL_UNROLL
  for (int i = 0; i < N; ++i) {
    const T pivot = i < n ? l[i][i] : T(1);
    if (!is_finite(x[i][0])) fault.of_b();
    if (largest_part(pivot) == 0) fault.zero_at(i);
    of_l.add(pivot), divisors[i] = Divisor<T>::of(pivot);
    SHOAL_UNROLL
    for (int k = 0; k < i; ++k) x[i][0] = mul_add(-l[i][k], x[k][0], x[i][0]), of_l.add(l[i][k]);
    x[i][0] = i < n ? x[i][0] / divisors[i] : T(0);
  }
  if (of_l.probe != 0) fault.of_a();
  SHOAL_UNROLL
  for (int i = N - 1; i >= 0; --i) {
    SHOAL_UNROLL
    for (int k = i + 1; k < N; ++k) x[i][0] = mul_add(-conj(l[k][i]), x[k][0], x[i][0]);
    x[i][0] = fault.rank != 0 ? filled<T>(kNaN<T>) : x[i][0] / Divisor<T>{conj(divisors[i].inverse), divisors[i].boost};
  }
  if (stage.in_batch()) s.info[stage.matrix()] = fault.info();
  stage.store(s.x, x);
}

template <class T, int W>
__global__ void __launch_bounds__(VectorTeams::kMostThreads)
    cholesky_solve_vectors_kernel(const SHOAL_GRID_CONSTANT CholeskySystem s, VectorTeams teams) {
  VectorSolver<T, W> x(teams, s.l.count);
  const Matrix<T> l = s.l.matrix<T>(x.matrix);
  SHOAL_UNROLL_BY(1)
  for (int col = 0; col < s.b.cols; ++col) {
    x.prefetch(l, Part::lower);
    if (!x.read(s.b.matrix<T>(x.matrix), col)) x.fault.of_b();
    x.template solve<false, false>(l, Part::lower, false, [&](int k) { x.fault.zero_at(k); });
    x.template solve<true, true>(l, Part::lower, false, [](int /*k*/) {});
    x.write(s.x.matrix<T>(x.matrix), col);
  }
  x.report(x.info(), s.info, s.x);
}

}  // namespace

void cholesky_solve_thread(Context& context, const CholeskySystem& s) {
  gpu::with_bucket<kCholeskySolveThreadBuckets>(s.l.dtype, s.l.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, cholesky_solve_thread_kernel<T, N>, gpu::Stage<T, N * N>::grid(s.l.count), s);
  });
}

bool vectors_fit(Context& context, const CholeskySystem& s) { return VectorTeams(context, s.l).grid.fits(context); }

void cholesky_solve_vectors(Context& context, const CholeskySystem& s) {
  const VectorTeams teams(context, s.l);
  gpu::with_bucket<kVectorBuckets>(s.l.dtype, s.l.rows, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, cholesky_solve_vectors_kernel<T, kBucket.order>, teams.grid, s, teams);
  });
}

}  // namespace shoal::impl
