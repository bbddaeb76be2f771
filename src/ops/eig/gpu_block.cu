// eig and schur with a block for each matrix, which lies in shared memory if it fits and in scratch memory if not.
#include "core/scratch.hpp"
#include "gpu/team.hpp"
#include "ops/eig/solve.hpp"
#include "ops/eig/tuning.hpp"

namespace shoal::impl::eig {
namespace {

constexpr int kMostThreads = 512, kPartialBytes = kMostThreads / gpu::kWarp * sizeof(double);

// A whole block, with the functions of Alone.
struct BlockCrew {
  SHOAL_DEVICE static void for_each(int first, int last, auto f) {
    SHOAL_UNROLL_BY(1)
    for (int i = first + rank(); i < last; i += size()) f(i);
    sync();
  }
  SHOAL_DEVICE static void sync() { gpu::sync_block(); }
  SHOAL_DEVICE static bool in_crew(bool x) { return gpu::block_any(x); }
  SHOAL_DEVICE static bool in_step(bool x) { return x; }
  SHOAL_DEVICE static auto largest(auto x) { return combine(x, gpu::Larger{}); }
  SHOAL_DEVICE static auto total(auto x) { return combine(x, gpu::Plus{}); }
  SHOAL_DEVICE static int rank() { return gpu::thread_index(); }
  SHOAL_DEVICE static int size() { return gpu::block_size(); }

 private:
  template <class X>
  SHOAL_DEVICE static X combine(X x, auto op) {
    x = gpu::reduce_block(x, gpu::shared_memory<X>(), op);
    sync();
    return x;
  }
};

template <class T, bool kOnChip>
__global__ void __launch_bounds__(kMostThreads) eig_block_kernel(const SHOAL_GRID_CONSTANT Problem p, T* scratch) {
  const Index m = gpu::block_index();
  T* memory = kOnChip ? gpu::shared_memory<T>() + kPartialBytes / sizeof(T)
                      : scratch + m * Work<T>::elements(p.a.rows, p.goal());
  solve_matrix(BlockCrew{}, OwnSteps{}, p, m, true, memory);
}

}  // namespace

void by_blocks(Context& context, const Problem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    const Index bytes = Work<T>::elements(p.a.rows, p.goal()) * Index{sizeof(T)};
    const int threads = smaller(block_threads(p), kMostThreads);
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
