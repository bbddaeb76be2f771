// Element-wise steps of composite operations, written once for both devices.
// Only a file named portable.cu may include this: it is compiled in every build, by the GPU's compiler if there is one.
#pragma once

#include "core/batch.hpp"
#include "cpu/threads.hpp"

#if SHOAL_HAS_GPU
#include "gpu/launch.hpp"
#endif

namespace shoal::impl {

#if SHOAL_HAS_GPU
inline constexpr int kElementThreads = 256, kElementsPerThread = 4;

template <class Step>
__global__ void __launch_bounds__(kElementThreads)
    element_kernel(const SHOAL_GRID_CONSTANT Step step, Index total, unsigned lines, unsigned length, bool by_rows) {
  SHOAL_UNROLL_BY(1)
  for (int k = 0; k < kElementsPerThread; ++k) {
    const Index at = (gpu::block_index() * kElementsPerThread + k) * kElementThreads + gpu::thread_index();
    if (at >= total) return;
    // Dividing 32-bit numbers takes a fifth of the time.
    const bool narrow = total >> 32 == 0;
    const Index line = narrow ? unsigned(at) / length : at / length, m = narrow ? unsigned(line) / lines : line / lines;
    const auto inner = static_cast<int>(at - line * length), outer = static_cast<int>(line - m * lines);
    step(m)(by_rows ? outer : inner, by_rows ? inner : outer);
  }
}
#endif

// Calls step(matrix)(row, col) for every element of `shape`, in the order that suits its layout.
template <class Step>
void for_each_element(Context& context, const Batch& shape, const Step& step) {
  const bool by_rows = shape.row_major();
  const int lines = by_rows ? shape.rows : shape.cols, length = by_rows ? shape.cols : shape.rows;
  const Index total = shape.count * lines * length;
  if (total == 0) return;
#if SHOAL_HAS_GPU
  if (context.on_gpu()) {
    const gpu::Grid grid = {ceil_div(total, kElementThreads * kElementsPerThread), kElementThreads};
    return gpu::launch(context, element_kernel<Step>, grid, step, total, lines, length, by_rows);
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

SHOAL_INLINE bool in_part(Part part, int row, int col) {
  return part == Part::all || (part == Part::lower ? row >= col : row <= col);
}

}  // namespace shoal::impl
