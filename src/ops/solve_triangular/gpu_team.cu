// solve_triangular for any size, with a team of W threads for each strip of W right-hand sides. Teams never meet.
#include "ops/common/elementwise.hpp"
#include "ops/common/gpu_tile_solver.hpp"
#include "ops/common/triangular_fault.hpp"
#include "ops/solve_triangular/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kWarpsPerBlock = 2;

// A is lower triangular. With several strips, only failures are written
// to info, and X is left to the host to invalidate.
template <class T, int W>
__global__ void __launch_bounds__(kWarpsPerBlock* gpu::kWarp, sizeof(T) == 4 ? 8 : (sizeof(T) == 8 ? 6 : 4))
    solve_triangular_team_kernel(const SHOAL_GRID_CONSTANT TriangularSystem s, int strips) {
  const Index team = (gpu::block_index() * gpu::block_size() + gpu::thread_index()) / W;
  const Index wanted = strips == 1 ? team : team / strips, m = smaller(wanted, s.a.count - 1);
  const int n = s.a.rows, rank = gpu::thread_index() % W, col = static_cast<int>(team - wanted * strips) * W;
  const int cols = wanted == m ? smaller(s.b.cols - col, W) : 0;
  if (!gpu::warp_any(cols > 0)) return;
  const Matrix<T> lt = transposed(s.a.matrix<T>(m));
  const Matrix<T> b = starting_at(s.b.matrix<T>(m), 0, col), x = starting_at(s.x.matrix<T>(m), 0, col);

  TileSolver<T, W> solver;
  TriangularFault fault(n);
  SHOAL_UNROLL_BY(1)
  for (int row = 0; row < (solver.kSums ? n : 1); row += W) {
    const int rows = smaller(n - row, W);
    if constexpr (W == gpu::kWarp) {
      if (row > 0) solver.sum_products(starting_at(lt, 0, row), x, rows, cols, 0, row);
    }
    T column[W];
    solver.gather(column, starting_at(b, row, 0), {rows, cols}, false, row > 0 ? 1 : 0);
    if (solver.substitute(column, starting_at(lt, row, row), rows, s.unit_diagonal))
      fault.zero_at(s.stored(row + rank));
    solver.tile.store(starting_at(x, row, 0), {rows, cols});
  }

  if (s.info == nullptr) return;
  if (!solver.b_finite) fault.of_b();
  if (!solver.l_finite) fault.of_a();
  fault.rank = gpu::reduce_lanes<W>(fault.rank, gpu::Larger{});
  const int info = fault.info();
  if (cols > 0 && rank == 0 && (strips == 1 || info != 0)) s.info[m] = info;
  gpu::sync_warp();
  if (info != 0 && strips == 1) fill_with_nan(x, n, cols, Part::all, rank, W);
}

}  // namespace

void solve_triangular_team(Context& context, const TriangularSystem& system) {
  const TriangularSystem s = system.as_lower();
  gpu::with_bucket<kTriangularTeamBuckets>(s.a.dtype, s.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int W = kBucket.order;
    const int strips = ceil_div(s.b.cols, W), teams = warps_that_fit<T, W>(context, kWarpsPerBlock) * gpu::kWarp / W;
    const bool shares_info = strips > 1 && s.info != nullptr;
    if (shares_info) clear_info(context, s.info, s.a.count);
    const std::size_t shared = std::size_t{TileSolver<T, W>::kSharedBytes} * teams;
    gpu::launch(context, solve_triangular_team_kernel<T, W>, {ceil_div(s.a.count * strips, teams), teams * W, shared},
                s, strips);
    if (shares_info) invalidate(context, system.x, s.info);
  });
}

}  // namespace shoal::impl
