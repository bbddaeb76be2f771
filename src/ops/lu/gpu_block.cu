// Left-looking LU with a block for each matrix. A panel of columns comes into the registers, catches up with the
// earlier eliminations and is factored. The work matrix is scratch memory, which a block uses for one matrix after
// another, so that it stays in cache.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/lu/team_results.hpp"

namespace shoal::impl {
namespace {

template <class T, int kOwned, int kWidth>
using Panel = RowTeam<T, kMostLuBlockRows / kOwned, kOwned, kWidth, false>;

// A panel of 64 registers leaves room for twice as many threads as one of 128.
template <class Rows>
constexpr int kResidentThreads = sizeof(Rows::a) <= 256 ? 512 : 256;

// So many threads share a row of a row-major matrix, which gives both it and the work matrix whole sectors.
constexpr int kAcross = 8;

template <class Rows, class T = typename Rows::Element>
SHOAL_DEVICE Screened copy_to_work(const Rows& team, const Elimination& p, Index m) {
  const Batch& batch = p.a;
  const Matrix<T> a = batch.matrix<T>(m);
  const int across = batch.row_major() ? kAcross / 2 : 1, rank = gpu::thread_index();
  const Real<T> limit = entry_limit<T>(p);
  bool below = true;
  for (int i = rank / across; i < batch.rows; i += team.size() / across)
    move_line<T>(
        rank % across, batch.cols, across, [&](int j) { return a.get(i, j); },
        [&](int j, T x) { team.work(i, j) = x, below &= is_below(x, limit); });
  return screen(team, p, below, [&](auto f) {
    SHOAL_UNROLL_BY(1)
    for (int at = rank; at < batch.rows * batch.cols; at += team.size()) f(team.work(at % batch.rows, at / batch.rows));
  });
}

template <class Rows, class T = typename Rows::Element>
__global__ void __launch_bounds__(Rows::Team::kBlockSize, kResidentThreads<Rows> / Rows::Team::kBlockSize)
    lu_block_kernel(const SHOAL_GRID_CONSTANT Elimination p, T* scratch, int pitch) {
  const int cols = p.a.cols;
  for (Index m = gpu::block_index(); m < p.a.count; m += gpu::grid_size()) {
    Rows team(*gpu::shared_memory<typename Rows::Shared>(), p.a.rows, scratch + gpu::block_index() * pitch * cols,
              pitch);
    const Screened screened = copy_to_work(team, p, m);
    for (int first = 0; first < cols; first += Rows::kColumns) {
      gpu::sync_block();
      SHOAL_UNROLL
      for (int j = 0; j < Rows::kColumns; ++j) {
        SHOAL_UNROLL
        for (int r = 0; r < Rows::kPerThread; ++r)
          team.a[r][j] = first + j < cols ? team.own_entry(r, first + j) : T(0);
      }
      team.catch_up(smaller(first, p.a.rows));
      team.eliminate(first, smaller(first + Rows::kColumns, cols), p.pivoting);
    }
    team_lu_results<kAcross>(team, p, m, screened);
    gpu::sync_block();
  }
}

template <class Rows, class T = typename Rows::Element>
void launch_blocks(Context& context, const Elimination& p) {
  const int threads = round_up(ceil_div(p.a.rows, Rows::kPerThread), gpu::kWarp), pitch = round_up(p.a.rows, 8);
  const Index bytes = Index{pitch} * p.a.cols * Index{sizeof(T)};
  const Index resident = Index{context.device->multiprocessors} * (kResidentThreads<Rows> / threads);
  const Index blocks = items_that_fit(context, smaller(p.a.count, resident), bytes);
  const Scratch scratch(context, blocks * bytes);
  gpu::launch(context, lu_block_kernel<Rows>, {blocks, threads, sizeof(typename Rows::Shared)}, p, scratch.get<T>(),
              pitch);
}

}  // namespace

void lu_block(Context& context, const Elimination& p) {
  with_type(p.a.dtype,
            [&]<class T>() { launch_blocks<Panel<T, sizeof(T) == 4 ? 2 : 1, sizeof(T) == 16 ? 16 : 32>>(context, p); });
}

}  // namespace shoal::impl
