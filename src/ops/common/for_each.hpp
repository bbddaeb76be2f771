// Element-wise steps of composite operations, written once for both devices.
// Only a .cu file may include this. One whose name does not start with gpu_ is compiled in every build, by the GPU's
// compiler if there is one.
#pragma once

#include "core/batch.hpp"
#include "cpu/threads.hpp"

#if SHOAL_HAS_GPU
#include "gpu/launch.hpp"
#endif

namespace shoal::impl {

#if SHOAL_HAS_GPU
inline constexpr int kElementThreads = 256, kMostElementsPerThread = 8;

// Each matrix has `threads`, which take its elements in turn.
template <class Step>
__global__ void __launch_bounds__(kElementThreads) element_kernel(const SHOAL_GRID_CONSTANT Step step, Index count,
                                                                  Index threads, int lines, int length, bool by_rows) {
  const Index at = gpu::block_index() * kElementThreads + gpu::thread_index();
  // Dividing 32-bit numbers takes a fifth of the time.
  const auto divide = [narrow = (count * threads) >> 32 == 0](Index x, Index y) {
    return narrow ? Index{unsigned(x) / unsigned(y)} : x / y;
  };
  const Index m = divide(at, threads), first = at - m * threads;
  if (m >= count) return;
  const auto element = step(m);
  const auto down = static_cast<int>(divide(threads, length)), along = static_cast<int>(threads - Index{down} * length);
  auto line = static_cast<int>(divide(first, length)), i = static_cast<int>(first - Index{line} * length);
  SHOAL_UNROLL_BY(1)
  while (line < lines) {
    element(by_rows ? line : i, by_rows ? i : line);
    line += down, i += along;
    if (i >= length) i -= length, ++line;
  }
}
#endif

// Calls step(matrix)(row, col) for every element of `shape`, in the order that suits its layout.
template <class Step>
void for_each_element(Context& context, const Batch& shape, const Step& step) {
  const bool by_rows = shape.row_major();
  const int lines = by_rows ? shape.rows : shape.cols, length = by_rows ? shape.cols : shape.rows;
  if (shape.count == 0 || lines == 0 || length == 0) return;
#if SHOAL_HAS_GPU
  if (context.on_gpu()) {
    // A single column is a list of longer tasks, such as whole rows.
    const Index size = Index{lines} * length, share = round_up(ceil_div(size, kMostElementsPerThread), gpu::kWarp);
    const Index threads = lines == 1 ? size : smaller(size, share);
    const gpu::Grid grid = {ceil_div(shape.count * threads, kElementThreads), kElementThreads};
    return gpu::launch(context, element_kernel<Step>, grid, step, shape.count, threads, lines, length, by_rows);
  }
#endif
  const Index run = ceil_div<Index>(1024, Index{lines} * length);
  cpu::parallel_for(context, ceil_div(shape.count, run), 0, 2.0 * double(run) * lines * length,
                    [&](Index item, std::byte*) {
                      for (Index m = item * run; m < smaller((item + 1) * run, shape.count); ++m) {
                        const auto element = step(m);
                        for (int line = 0; line < lines; ++line) {
                          if (by_rows) {
                            for (int i = 0; i < length; ++i) element(line, i);
                          } else {
                            for (int i = 0; i < length; ++i) element(i, line);
                          }
                        }
                      }
                    });
}

template <class Step>
struct OncePerMatrix {
  Step step;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) { step(m); };
  }
};

// Calls step(matrix) for each of `count` matrices.
template <class Step>
void for_each_matrix(Context& context, Index count, const Step& step) {
  for_each_element(context, dense_batch(nullptr, SHOAL_INT32, count, 1, 1), OncePerMatrix<Step>{step});
}

SHOAL_INLINE bool in_part(Part part, int row, int col) {
  return part == Part::all || (part == Part::lower ? row >= col : row <= col);
}

}  // namespace shoal::impl
