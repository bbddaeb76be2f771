// solve_triangular for a few right-hand sides, one after another.
#include "ops/common/gpu_vector_solver.hpp"
#include "ops/solve_triangular/methods.hpp"

namespace shoal::impl {
namespace {

// A is lower triangular.
template <class T, int W>
__global__ void __launch_bounds__(VectorTeams::kMostThreads)
    solve_triangular_vectors_kernel(const SHOAL_GRID_CONSTANT TriangularSystem s, VectorTeams teams) {
  VectorSolver<T, W> x(teams, s.a.count);
  const Matrix<T> a = s.a.matrix<T>(x.matrix);
  SHOAL_UNROLL_BY(1)
  for (int col = 0; col < s.b.cols; ++col) {
    x.prefetch(a, Part::lower, s.unit_diagonal);
    if (!x.read(s.b.matrix<T>(x.matrix), col)) x.fault.of_b();
    x.template solve<false, false>(a, Part::lower, s.unit_diagonal, [&](int k) { x.fault.zero_at(s.stored(k)); });
    x.write(s.x.matrix<T>(x.matrix), col);
  }
  if (s.info != nullptr) x.report(x.info(), s.info, s.x);
}

}  // namespace

bool vectors_fit(Context& context, const TriangularSystem& s) { return VectorTeams(context, s.a).grid.fits(context); }

void solve_triangular_vectors(Context& context, const TriangularSystem& s) {
  const VectorTeams teams(context, s.a);
  gpu::with_bucket<kVectorBuckets>(s.a.dtype, s.a.rows, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, solve_triangular_vectors_kernel<T, kBucket.order>, teams.grid, s.as_lower(), teams);
  });
}

}  // namespace shoal::impl
