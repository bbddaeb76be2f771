// Right-looking LU of matrices of any size, in global memory. For each panel of columns, one block factors it, a thread
// for each other column exchanges the rows and solves for its part of U, and a matrix product updates the rest.
#include "gpu/launch.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/lu/memory_elimination.hpp"
#include "ops/lu/steps.hpp"
#include "ops/multiply/multiply.hpp"

namespace shoal::impl {
namespace {

constexpr int kColumnThreads = 64;

template <class T>
__global__ void __launch_bounds__(kPanelThreads)
    lu_panel_kernel(const SHOAL_GRID_CONSTANT Elimination p, int first, int width) {
  eliminate_in_memory<T>(p, gpu::block_index(), first, first + width);
}

template <class T>
__global__ void __launch_bounds__(kColumnThreads)
    lu_columns_kernel(const SHOAL_GRID_CONSTANT Elimination p, int first, int width) {
  const Index at = gpu::block_index() * kColumnThreads + gpu::thread_index(), m = at / p.lu.cols;
  const auto j = static_cast<int>(at % p.lu.cols);
  if (m >= p.lu.count || (j >= first && j < first + width)) return;
  const Matrix<T> a = p.lu.matrix<T>(m);
  const Matrix<std::int32_t> pivots = p.pivots.matrix<std::int32_t>(m);
  T u[kPanelWidth];
  SHOAL_UNROLL
  for (int c = 0; c < kPanelWidth; ++c) {
    if (c >= width) continue;
    const int other = pivots(first + c, 0) - 1;
    u[c] = a(other, j), a(other, j) = a(first + c, j);
  }
  SHOAL_UNROLL
  for (int c = 0; c < kPanelWidth; ++c) {
    if (c >= width) continue;
    SHOAL_UNROLL
    for (int e = 0; e < c; ++e)
      if (j > first) u[c] = mul_add(-a(first + c, first + e), u[e], u[c]);
  }
  SHOAL_UNROLL
  for (int c = 0; c < kPanelWidth; ++c)
    if (c < width) a(first + c, j) = u[c];
}

// p.lu holds the matrices, by columns and not conjugated.
template <class T>
void factor_in_place(Context& context, const Elimination& p) {
  const Batch& a = p.lu;
  clear_info(context, p.info, a.count);
  flag_non_finite(context, a, Part::all, p.info, SHOAL_INFO_NOT_FINITE);
  for (int first = 0; first < p.steps(); first += kPanelWidth) {
    const int width = smaller(kPanelWidth, p.steps() - first), next = first + width;
    gpu::launch(context, lu_panel_kernel<T>, {a.count, kPanelThreads, sizeof(PanelShared<T>)}, p, first, width);
    gpu::launch(context, lu_columns_kernel<T>, {ceil_div(a.count * a.cols, kColumnThreads), kColumnThreads}, p, first,
                width);
    if (next == p.steps()) break;
    multiply(context, a.block(next, first, a.rows - next, width), a.block(first, next, width, a.cols - next),
             a.block(next, next, a.rows - next, a.cols - next), -1, 1);
  }
  spoil_factors(context, p);
}

}  // namespace

void lu_panels(Context& context, const Elimination& problem) {
  const auto factor_in = [&](Elimination p, const Batch& columns) {
    p.lu = columns;
    copy(context, p.a, columns);
    with_type(columns.dtype, [&]<class T>() { factor_in_place<T>(context, p); });
  };
  const Batch& lu = problem.lu;
  if (!lu.row_major() && !lu.conjugated) return factor_in(problem, lu);
  with_temporaries(context, lu.count, {room_by_columns(lu)}, [&](Chunk part, const Batch& columns) {
    factor_in(part(problem), columns);
    copy(context, columns, part(lu));
  });
}

}  // namespace shoal::impl
