// cholesky with a block for each tile of U = L^T, for which conj(A) = U^H U.
#include "ops/cholesky/methods.hpp"
#include "ops/common/gpu_wavefront.hpp"

namespace shoal::impl {
namespace {

SHOAL_INLINE Index triangle_tiles(Index across) { return across * (across + 1) / 2; }

// Tickets go row by row. Within a row the diagonal tiles of all matrices come first, since the others wait for them.
struct Task {
  Index matrix;
  int row = 0, col;

  SHOAL_DEVICE Task(int ticket, int count, int across) {
    for (; ticket >= count * (across - row); ++row) ticket -= count * (across - row);
    const int beside = ticket - count, others = across - row - 1;
    matrix = beside < 0 ? ticket : beside / others, col = beside < 0 ? row : row + 1 + beside % others;
  }
};

template <class T>
__global__ void __launch_bounds__(gpu::kProductThreads, gpu::BlockProduct<T>::kResidentBlocks)
    cholesky_wavefront_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p, WavefrontCounters counters) {
  WavefrontTile<T> tile;
  const Task task(tile.tickets.draw(counters.tickets()), int(p.a.count), counters.across);
  const Index m = task.matrix;
  const int n = p.a.rows, top = task.row * kWavefrontTile, left = task.col * kWavefrontTile;
  const bool diagonal = task.row == task.col;
  const Matrix<T> u = transposed(p.factor.matrix<T>(m)), l = conjugate(transposed(starting_at(u, 0, top)));
  int *of_l = counters.progress(m, task.row), *of_u = counters.progress(m, task.col);

  // A fault is n + 1 less the order of the minor, or n + 1 for an entry that is not finite.
  tile.start(starting_at(transposed(p.a.matrix<T>(m)), top, left), n - top, n - left, diagonal);
  if (!tile.subtract(l, starting_at(u, 0, left), task.row, diagonal ? nullptr : of_l, of_u))
    gpu::raise_atomically(counters.fault(m), n + 1);
  if (diagonal) {
    const int minor = tile.factor();
    if (minor != 0 && gpu::thread_index() == 0) gpu::raise_atomically(counters.fault(m), n + 1 - top - minor);
  } else {
    tile.tickets.wait(of_l, task.row + 1);
    tile.substitute(starting_at(l, 0, top), false);
  }
  tile.store(starting_at(u, top, left), diagonal && p.keep_upper);
  gpu::Tickets::advance(of_u);
  if (!diagonal && !p.keep_upper) tile.clear_opposite(starting_at(u, left, top));

  if (!tile.tickets.is_last(counters.finished(m), int(triangle_tiles(counters.across)))) return;
  const int fault = *counters.fault(m);
  if (gpu::thread_index() == 0) p.info[m] = fault == 0 ? 0 : (fault > n ? SHOAL_INFO_NOT_FINITE : n + 1 - fault);
  if (fault != 0) fill_with_nan(transposed(u), n, n, p.written(), gpu::thread_index(), gpu::kProductThreads);
}

}  // namespace

bool wavefront_fits(Context& context, const CholeskyProblem& p) { return wavefront_fits(context, p.a.dtype); }

void cholesky_wavefront(Context& context, const CholeskyProblem& p) {
  const int across = ceil_div(p.a.rows, kWavefrontTile);
  with_type(p.a.dtype, [&]<class T>() {
    in_wavefronts<T>(context, p.a.count, across, triangle_tiles(across),
                     [&](Chunk part, gpu::Grid grid, WavefrontCounters counters) {
                       gpu::launch(context, cholesky_wavefront_kernel<T>, grid, part(p), counters);
                     });
  });
}

}  // namespace shoal::impl
