// solve_triangular with a block for each tile of X.
#include "ops/common/gpu_wavefront.hpp"
#include "ops/common/triangular_fault.hpp"
#include "ops/solve_triangular/methods.hpp"

namespace shoal::impl {
namespace {

// Of the entries before the diagonal in the rows from `top` to before `bottom`.
template <class T>
SHOAL_DEVICE bool share_is_finite(const Matrix<T>& l, int top, int bottom) {
  bool finite = true;
  for (int i = top; i < bottom; ++i)
    for (int j = gpu::thread_index(); j < i; j += gpu::kProductThreads) finite &= is_finite(l(i, j));
  return finite;
}

// A is lower triangular. Tickets go row by row.
template <class T>
__global__ void __launch_bounds__(gpu::kProductThreads, gpu::BlockProduct<T>::kResidentBlocks)
    solve_triangular_wavefront_kernel(const SHOAL_GRID_CONSTANT TriangularSystem s, WavefrontCounters counters) {
  WavefrontTile<T> tile;
  const int ticket = tile.tickets.draw(counters.tickets()), in_row = int(s.a.count) * counters.across;
  const int row = ticket / in_row, col = ticket % counters.across, n = s.a.rows;
  const int top = row * kWavefrontTile, left = col * kWavefrontTile;
  const Index m = ticket % in_row / counters.across;
  const Matrix<T> l = starting_at(s.a.matrix<T>(m), top, 0), x = s.x.matrix<T>(m);

  tile.start(starting_at(s.b.matrix<T>(m), top, left), n - top, s.b.cols - left, false);
  const bool b_finite = tile.subtract(l, starting_at(x, 0, left), row, nullptr, counters.progress(m, col));
  const T pivot = tile.substitute(starting_at(l, 0, top), s.unit_diagonal);
  tile.store(starting_at(x, top, left), false);
  gpu::Tickets::advance(counters.progress(m, col));
  if (s.info == nullptr) return;

  TriangularFault fault(n);
  if (!b_finite) fault.of_b();
  if (largest_part(pivot) == 0) fault.zero_at(s.stored(top + gpu::thread_index()));
  // NaN or Inf in L spoils X, so only then is it looked for.
  const bool suspect = col == 0 && gpu::block_any(!tile.starts_finite());
  if (!is_finite(pivot) || (suspect && !share_is_finite(s.a.matrix<T>(m), top, smaller(top + kWavefrontTile, n))))
    fault.of_a();
  if (fault.rank != 0) gpu::raise_atomically(counters.fault(m), fault.rank);
  if (!tile.tickets.is_last(counters.finished(m), ceil_div(n, kWavefrontTile) * counters.across)) return;
  fault.rank = *counters.fault(m);
  if (gpu::thread_index() == 0) s.info[m] = fault.info();
  if (fault.rank != 0) fill_with_nan(x, n, s.x.cols, Part::all, gpu::thread_index(), gpu::kProductThreads);
}

}  // namespace

bool wavefront_fits(Context& context, const TriangularSystem& s) { return wavefront_fits(context, s.a.dtype); }

void solve_triangular_wavefront(Context& context, const TriangularSystem& system) {
  const TriangularSystem s = system.as_lower();
  const int across = ceil_div(s.b.cols, kWavefrontTile);
  with_type(s.a.dtype, [&]<class T>() {
    in_wavefronts<T>(context, s.a.count, across, Index{across} * ceil_div(s.a.rows, kWavefrontTile),
                     [&](Chunk part, gpu::Grid grid, WavefrontCounters counters) {
                       gpu::launch(context, solve_triangular_wavefront_kernel<T>, grid, part(s), counters);
                     });
  });
}

}  // namespace shoal::impl
