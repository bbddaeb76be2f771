// The exponential with a block for each matrix, whose working matrices are in global memory.
#include "ops/common/chunks.hpp"
#include "ops/expm/in_memory.hpp"
#include "ops/expm/product_tile.hpp"

namespace shoal::impl {
namespace {

struct WholeBlock {
  SHOAL_DEVICE static void for_each(int first, int last, auto f) {
    for (int i = first + gpu::thread_index(); i < last; i += gpu::kProductThreads) f(i);
    gpu::sync_block();
  }
  SHOAL_DEVICE static void for_entries(int n, auto f) {
    for (int i = gpu::warp_index(); i < n; i += gpu::kProductThreads / gpu::kWarp) {
      SHOAL_UNROLL_BY(4)
      for (int j = gpu::lane_index(); j < n; j += gpu::kWarp) f(i, j);
    }
    gpu::sync_block();
  }
  template <class R>
  SHOAL_DEVICE static R largest(R x) {
    x = gpu::reduce_block(x, gpu::shared_memory<R>(), gpu::Larger{});
    gpu::sync_block();
    return x;
  }
  SHOAL_DEVICE static bool in_step(bool x) { return x; }
};

// One copy for the six products.
template <class T>
__device__ __attribute__((noinline)) void multiply_in_block(int n, Rows<T> c, Rows<T> a, Rows<T> b, bool add) {
  SHOAL_UNROLL_BY(1)
  for (int tile = 0; tile < product_tiles(n); ++tile)
    multiply_tile(n, tile, c, a, b, [&](int, int, T& entry, const T& sum) { entry = add ? entry + sum : sum; });
  gpu::sync_block();
}

template <class T>
__global__ void __launch_bounds__(gpu::kProductThreads, gpu::BlockProduct<T>::kResidentBlocks)
    expm_block_kernel(const SHOAL_GRID_CONSTANT Exponential p, const SHOAL_GRID_CONSTANT Batch room, bool only_marked) {
  const Index m = gpu::block_index();
  const int n = p.a.rows;
  if (only_marked && p.info[m] != kAgain) return;
  auto work = in_memory<WholeBlock>(n, Rows<T>{room.pointer<T>(m), n}, [n](Rows<T> c, Rows<T> a, Rows<T> b, bool add) {
    multiply_in_block(n, c, a, b, add);
  });
  const Matrix<T> a = p.a.matrix<T>(m), result = p.result.matrix<T>(m);
  work.each([&](int i, int j, auto x) { x(0) = a.get(i, j); });
  const auto info = std::int32_t(exponentiate<T>(work));
  if (gpu::thread_index() == 0) p.info[m] = info;
  work.each([&](int i, int j, auto x) { result.set(i, j, x(kResult)); });
}

}  // namespace

void expm_in_blocks(Context& context, const Exponential& p, const Batch& work, bool only_marked) {
  with_type(p.a.dtype, [&]<class T>() {
    const gpu::Grid grid = {p.a.count, gpu::kProductThreads, gpu::BlockProduct<T>::kSharedBytes};
    gpu::launch(context, expm_block_kernel<T>, grid, p, work, only_marked);
  });
}

void expm_block(Context& context, const Exponential& p) {
  with_temporaries(context, p.a.count, {Room{p.a.dtype, expm_work_rows(p.a.rows), p.a.rows}},
                   [&](Chunk part, const Batch& work) { expm_in_blocks(context, part(p), work, false); });
}

}  // namespace shoal::impl
