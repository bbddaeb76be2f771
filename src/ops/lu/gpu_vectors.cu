// lu_solve for a few right-hand sides, with the exchanges and both substitutions in one pass.
#include "ops/common/gpu_vector_solver.hpp"
#include "ops/common/pivots.hpp"
#include "ops/lu/methods.hpp"
#include "ops/lu/pivot.hpp"

namespace shoal::impl {
namespace {

template <class T, int W>
__global__ void __launch_bounds__(VectorTeams::kMostThreads)
    lu_solve_vectors_kernel(const SHOAL_GRID_CONSTANT Elimination p, VectorTeams teams) {
  VectorSolver<T, W> x(teams, p.a.count);
  const int n = p.a.rows;
  const Matrix<T> a = p.a.matrix<T>(x.matrix);
  const Matrix<std::int32_t> pivots = p.pivots.matrix<std::int32_t>(x.matrix);
  const auto zero = [&](int k) { x.fault.zero_at(k); };
  const auto exchange = [&] {
    x.sync();
    SHOAL_UNROLL_BY(4)
    for (int step = 0; step < (x.rank() == 0 ? n : 0); ++step) {
      const int k = p.transposed ? n - 1 - step : step, other = x.integer(k);
      const T kept = x[k];
      x[k] = x[other], x[other] = kept;
    }
    x.sync();
  };
  const bool shrunk = p.is_marked(x.matrix);
  bool in_range = true;
  SHOAL_UNROLL_BY(1)
  for (int col = 0; col < p.b.cols; ++col) {
    x.prefetch(a, Part::all);
    x.for_entries([&](int k) {
      const bool valid = IndexRange{1, n}.contains(pivots(k, 0));
      in_range &= valid, x.integer(k) = valid ? pivots(k, 0) - 1 : k;
    });
    // Here a fault of B goes before a zero pivot.
    if (!x.read(p.b.matrix<T>(x.matrix), col)) x.fault.of_a();
    bool huge = false;
    x.for_entries([&](int k) { huge |= !is_below(x[k], kHuge<T>); });
    huge = x.any(huge) && !shrunk;
    if (shrunk || huge) x.for_entries([&](int k) { x[k] = x[k] * Real<T>(kShrink<T>); });
    if (!p.transposed) exchange();
    x.template solve<false, false>(a, Part::all, !p.transposed, zero);
    x.template solve<true, false>(a, Part::all, p.transposed, zero);
    if (p.transposed) exchange();
    if (huge) x.for_entries([&](int k) { x[k] = x[k] * (1 / kShrink<T>); });
    x.write(p.x.matrix<T>(x.matrix), col);
  }
  const std::int32_t info = x.info();
  x.report(x.any(!in_range) ? SHOAL_INFO_BAD_INDEX : info, p.info, p.x);
}

}  // namespace

bool vectors_fit(Context& context, const Elimination& p) {
  return p.b && (p.x.data != p.a.data || p.a.rows <= gpu::kWarp) && VectorTeams(context, p.a).grid.fits(context);
}

void lu_solve_vectors(Context& context, const Elimination& p) {
  const VectorTeams teams(context, p.a);
  gpu::with_bucket<kVectorBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, lu_solve_vectors_kernel<T, kBucket.order>, teams.grid, p, teams);
  });
}

}  // namespace shoal::impl
