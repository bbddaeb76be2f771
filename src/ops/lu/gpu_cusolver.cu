// LU through cuSOLVER's getrf, on a copy of one matrix after another, with our own checks around it.
#include <string>

#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/lu/memory_elimination.hpp"
#include "ops/lu/steps.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr const char* kGetrf[] = {"cusolverDnSgetrf", "cusolverDnDgetrf", "cusolverDnCgetrf", "cusolverDnZgetrf"};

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

}  // namespace

bool lu_cusolver_available(Context& context) { return cusolver::has(context, kGetrf[0]); }

template <class T>
void lu_cusolver(Context& context, const Elimination& problem) {
  const std::string getrf = kGetrf[kDtype<T> - SHOAL_FLOAT32];
  const int rows = problem.a.rows, cols = problem.a.cols, steps = problem.steps();
  const Temporary columns(context, kDtype<T>, 1, rows, cols, Layout::column_major);
  int length = 0;
  cusolver::call(context, (getrf + "_bufferSize").c_str(), rows, cols, columns.data, rows, &length);
  const Scratch work(context, length * Index{sizeof(T)}), results(context, (steps + 1) * Index{sizeof(int)});
  if (context.querying) return;

  const gpu::Grid grid = {1, kPanelThreads, sizeof(PanelShared<T>)};
  clear_info(context, problem.info, problem.a.count);
  flag_non_finite(context, problem.a, Part::all, problem.info, SHOAL_INFO_NOT_FINITE);
  for (Index m = 0; m < problem.a.count; ++m) {
    Elimination p = problem.slice(m, 1);
    p.lu = columns.slice(0, 1);
    copy(context, p.a, p.lu);
    gpu::launch(context, lu_screen_kernel<T>, grid, p);
    cusolver::call(context, getrf.c_str(), rows, cols, columns.data, rows, work.get<T>(), results.get<int>(),
                   results.get<int>() + steps);
    gpu::launch(context, lu_review_kernel<T>, grid, p, results.get<int>());
    copy(context, p.lu, problem.lu.slice(m, 1));
  }
  spoil_factors(context, problem);
}

SHOAL_FOR_EACH_TYPE(lu_cusolver, void, Context&, const Elimination&);

}  // namespace shoal::impl
