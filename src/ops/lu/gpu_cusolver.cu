// LU through cuSOLVER's getrf, on a copy of one matrix after another, with our own checks around it.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/lu/memory_elimination.hpp"
#include "ops/lu/steps.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

// Sets the copy p.lu to the matrix, or to zero.
template <class T>
SHOAL_DEVICE void reset_copy(const Elimination& p, bool to_zero) {
  const Matrix<T> from = p.a.matrix<T>(0), to = p.lu.matrix<T>(0);
  for (int j = 0; j < p.a.cols; ++j)
    for (int i = gpu::thread_index(); i < p.a.rows; i += kPanelThreads) to(i, j) = to_zero ? T(0) : from.get(i, j);
}

// cuSOLVER does not say what it does with NaN.
template <class T>
__global__ void __launch_bounds__(kPanelThreads) lu_screen_kernel(const SHOAL_GRID_CONSTANT Elimination p) {
  if (*p.info != 0) reset_copy<T>(p, true);
}

// Takes over the pivots, and after them the status; or factors again where a pivot was too extreme for cuSOLVER.
template <class T>
__global__ void __launch_bounds__(kPanelThreads)
    lu_review_kernel(const SHOAL_GRID_CONSTANT Elimination p, const int* results) {
  if (*p.info != 0) return;
  bool troubled = false;
  for (int k = gpu::thread_index(); k < p.steps(); k += kPanelThreads) {
    troubled |= troubles_providers(p.lu.matrix<T>(0)(k, k));
    p.pivots.matrix<std::int32_t>(0)(k, 0) = results[k];
  }
  if (gpu::block_any(troubled)) {
    reset_copy<T>(p, false);
    gpu::sync_block();
    eliminate_in_memory<T>(p, 0, 0, p.a.cols);
  } else if (gpu::thread_index() == 0) {
    *p.info = results[p.steps()];
  }
}

template <class T>
void factor_each(Context& context, const Elimination& problem) {
  const int steps = problem.steps();
  const Temporary columns(context, 1, room_by_columns(problem.a)), results(context, 1, {SHOAL_INT32, steps + 1});
  const gpu::Grid grid = {1, kPanelThreads, sizeof(PanelShared<T>)};
  clear_info(context, problem.info, problem.a.count);
  flag_non_finite(context, problem.a, Part::all, problem.info, SHOAL_INFO_NOT_FINITE);
  in_chunks(problem.a.count, 1, [&](Chunk one) {
    Elimination p = one(problem);
    p.lu = columns.slice(0, 1);
    copy(context, p.a, p.lu);
    gpu::launch(context, lu_screen_kernel<T>, grid, p);
    cusolver::getrf(context, columns, results, results.elements() + steps);
    gpu::launch(context, lu_review_kernel<T>, grid, p, results.elements());
    copy(context, p.lu, one(problem.lu));
  });
  spoil_factors(context, problem);
}

}  // namespace

bool cusolver_fits(Context& context, const Elimination& p) {
  return p.pivoting && Index{p.a.rows} * p.a.cols <= INT32_MAX && cusolver::has(context, cusolver::Routine::getrf);
}

void lu_cusolver(Context& context, const Elimination& problem) {
  with_type(problem.a.dtype, [&]<class T>() { factor_each<T>(context, problem); });
}

}  // namespace shoal::impl
