// cholesky by tiles, in terms of U = L^T, for which conj(A) = U^H U: a team of threads for a matrix of one tile, and
// a block, whose warps share each row of tiles, for a larger one.
#include "ops/cholesky/tuning.hpp"
#include "ops/common/gpu_tile_solver.hpp"

namespace shoal::impl {
namespace {

using gpu::Region;

constexpr int kTeamThreads = gpu::Team<gpu::kWarp>::kBlockSize;

// The warps that a multiprocessor's registers hold, at 128, 168 and 255 for each thread.
template <class T>
constexpr int kResidentWarps = kSpillsSooner || sizeof(T) == 16 ? 8 : (sizeof(T) == 8 ? 12 : 16);

// Factors the tile of order n whose columns the threads hold in x, and leaves its U in `tile`. Returns the order of the
// first minor that is not positive definite, or 0.
template <class T, int W>
SHOAL_DEVICE int factor_tile(T (&x)[W], gpu::Tile<T, W> tile, int n) {
  using R = Real<T>;
  const int own = tile.rank();
  int minor = 0;
  SHOAL_UNROLL_BY(1)
  for (int first = 0; first < (W == kStepsPerTurn ? 1 : n); first += kStepsPerTurn) {
    SHOAL_UNROLL
    for (int k = 0; k < kStepsPerTurn; ++k) {
      const int step = first + k;
      if (step >= n) break;
      const R pivot = gpu::shuffle(real(x[k]), step, W), root = sqrt(pivot);
      if (minor == 0 && !(pivot > 0)) minor = step + 1;
      x[k] = own > step ? x[k] * reciprocal(root) : T(own == step ? root : 0);
      tile.set(step, own, x[k]);
      gpu::sync_warp();
      tile.template for_entries<kStepsPerTurn>(step, first, k + 1,
                                               [&](int i, T u) { x[i] = mul_add(-conj(u), x[k], x[i]); });
    }
    finish_turn<true>(x, tile, first, n);
  }
  return minor;
}

template <class T, int W>
constexpr int kTeamBytes = gpu::Team<W>::template stride<T>(gpu::Tile<T, W>::kElements * sizeof(T));

template <class T, int W>
__global__ void __launch_bounds__(kTeamThreads) cholesky_team_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p) {
  using Team = gpu::Team<W>;
  const Index m = smaller(Team::matrix(), p.a.count - 1);
  const int n = p.a.rows, rows = m == Team::matrix() ? n : 0;
  if (!gpu::warp_any(rows > 0)) return;
  const gpu::Tile<T, W> tile = {
      reinterpret_cast<T*>(gpu::shared_memory<char>() + Team::index_in_block() * kTeamBytes<T, W>)};
  const bool read_finite = tile.load(transposed(p.a.matrix<T>(m)), {rows, rows, Region::kUpper}, true);
  const bool finite = gpu::reduce_lanes<W>(int{!read_finite}) == 0;
  gpu::sync_warp();
  T x[W];
  SHOAL_UNROLL
  for (int i = 0; i < W; ++i) x[i] = tile.get(i, Team::rank());
  const int minor = factor_tile(x, tile, n), info = finite ? minor : SHOAL_INFO_NOT_FINITE;
  if (rows == 0) return;
  if (Team::rank() == 0) p.info[m] = info;
  const Matrix<T> factor = p.factor.matrix<T>(m);
  if (info != 0) return fill_with_nan(factor, n, n, p.written(), Team::rank(), W);
  tile.store(transposed(factor), {n, n, p.keep_upper ? Region::kUpper : Region::kAll});
}

// Row i of tiles is U_ii^-H (A_i - sum of U_ki^H U_k over k < i). Finished tiles come back from global memory.
template <class T>
__global__ void __launch_bounds__(kResidentWarps<T>* gpu::kWarp, 1)
    cholesky_block_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p) {
  constexpr int W = gpu::kWarp;
  const Index m = gpu::block_index();
  const int n = p.a.rows, warps = gpu::block_size() / W;
  const Matrix<T> a = transposed(p.a.matrix<T>(m)), u = transposed(p.factor.matrix<T>(m));
  TileSolver<T, W> solver;
  int minor = 0;  // known to warp 0, which has the tiles of the diagonal

  SHOAL_UNROLL_BY(1)
  for (int row = 0; row < n; row += W) {
    // With fewer tiles than warps, each tile's sum is split among `parts` of them.
    const int rows = smaller(n - row, W), across = smaller(ceil_div(n - row, W), warps);
    const int parts = smaller(warps / across, row / W), part = gpu::warp_index() / across;
    SHOAL_UNROLL_BY(1)
    for (int round = row; round < n; round += across * W) {
      const int col = round + gpu::warp_index() % across * W, cols = smaller(n - col, W);
      if (cols > 0 && part < parts) {
        solver.sum_products(conjugate(starting_at(u, 0, row)), starting_at(u, 0, col), rows, cols,
                            row / W * part / parts * W, row / W * (part + 1) / parts * W);
      }
      if (parts > 1) gpu::sync_block();
      const bool owner = cols > 0 && part == 0, diagonal = owner && col == row;
      T x[W] = {};
      if (owner) {
        solver.gather(x, starting_at(a, row, col), {rows, cols, diagonal ? Region::kUpper : Region::kAll}, diagonal,
                      parts, across);
      }
      if (diagonal) {
        const int own = factor_tile(x, solver.tile, rows);
        if (minor == 0 && own != 0) minor = row + own;
        solver.tile.store(starting_at(u, row, row), {rows, rows, p.keep_upper ? Region::kUpper : Region::kAll});
      }
      if (round == row) gpu::sync_block();
      if (diagonal || !owner) continue;
      solver.substitute(x, conjugate(starting_at(u, row, row)), rows, false);
      solver.tile.store(starting_at(u, row, col), {rows, cols});
      if (!p.keep_upper) solver.tile.clear(starting_at(u, col, row), {cols, rows});
    }
    gpu::sync_block();
  }

  const bool finite = !gpu::block_any(!solver.b_finite), failed = gpu::block_any(minor != 0) || !finite;
  if (gpu::thread_index() == 0) p.info[m] = finite ? minor : SHOAL_INFO_NOT_FINITE;
  if (failed) fill_with_nan(transposed(u), n, n, p.written(), gpu::thread_index(), gpu::block_size());
}

}  // namespace

void cholesky_team(Context& context, const CholeskyProblem& p) {
  gpu::with_bucket<kCholeskyTeamBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int W = kBucket.order;
    gpu::launch(context, cholesky_team_kernel<T, W>, gpu::Team<W>::grid(p.a.count, kTeamBytes<T, W>), p);
  });
}

void cholesky_block(Context& context, const CholeskyProblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    // Warps of one block wait for one another, so a matrix gets no more of them than it takes to fill the GPU.
    const int most = warps_that_fit<T, gpu::kWarp>(context, kResidentWarps<T>);
    const Index matrices = ceil_div(p.a.count, context.device->multiprocessors);
    const int warps = smaller(int(larger<Index>(most / matrices, 1)), ceil_div(p.a.rows, gpu::kWarp));
    const std::size_t shared = std::size_t{TileSolver<T, gpu::kWarp>::kSharedBytes} * warps;
    gpu::launch(context, cholesky_block_kernel<T>, {p.a.count, warps * gpu::kWarp, shared}, p);
  });
}

}  // namespace shoal::impl
