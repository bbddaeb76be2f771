// eig and schur with a block for each matrix, which lies in shared memory if it fits and in scratch memory if not.
#include "core/scratch.hpp"
#include "ops/eig/block_crew.hpp"
#include "ops/eig/solve.hpp"
#include "ops/eig/tuning.hpp"

namespace shoal::impl::eig {
namespace {

template <class T, bool kOnChip>
__global__ void __launch_bounds__(kMostThreads) eig_block_kernel(const SHOAL_GRID_CONSTANT Problem p, T* scratch) {
  const Index m = gpu::block_index();
  if (p.only_marked && !gpu::block_any(p.info[m] == kAgain)) return;
  T* memory = kOnChip ? gpu::shared_memory<T>() + kPartialBytes / sizeof(T)
                      : scratch + m * Work<T>::elements(p.a.rows, p.goal());
  solve_matrix(BlockCrew{}, OwnSteps{}, p, m, true, memory);
}

}  // namespace

void by_blocks(Context& context, const Problem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    const Index bytes = work_bytes(p);
    const int threads = block_threads(p);
    if (const gpu::Grid grid = {p.a.count, threads, std::size_t(kPartialBytes + bytes)}; grid.fits(context))
      return gpu::launch(context, eig_block_kernel<T, true>, grid, p, nullptr);
    const Index length = items_that_fit(context, p.a.count, bytes);
    const Scratch scratch(context, length * bytes);
    in_chunks(p.a.count, length, [&](Chunk chunk) {
      gpu::launch(context, eig_block_kernel<T, false>, {chunk.length, threads, kPartialBytes}, chunk(p),
                  scratch.get<T>());
    });
  });
}

}  // namespace shoal::impl::eig
