#include "ops/common/for_each.hpp"
#include "ops/common/gpu_turn.hpp"

namespace shoal::impl {
namespace {

template <class T>
__global__ void __launch_bounds__(TurnedTile<T>::kThreads)
    turn_kernel(const SHOAL_GRID_CONSTANT Batch from, const SHOAL_GRID_CONSTANT Batch to, Part part, bool clear_rest) {
  const TurnedTile<T> tile(to);
  const Matrix<T> x = from.matrix<T>(tile.matrix), y = to.matrix<T>(tile.matrix);
  tile.move(
      from.row_major(), [&](int i, int j) { return in_part(part, i, j) ? y.oriented(x.get(i, j)) : T(0); },
      to.row_major(),
      [&](int i, int j, T entry) {
        if (clear_rest || in_part(part, i, j)) y(i, j) = entry;
      });
}

}  // namespace

void copy_turned(Context& context, const Batch& from, const Batch& to, Part part, bool clear_rest) {
  with_type(to.dtype, [&]<class T>() {
    gpu::launch(context, turn_kernel<T>, TurnedTile<T>::grid(to), from, to, part, clear_rest);
  });
}

}  // namespace shoal::impl
