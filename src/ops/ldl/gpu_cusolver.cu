// ldl_factor for a few large symmetric matrices, through cuSOLVER on a column-major copy of each. A matrix for which
// that gives anything but finite factors and no zero pivot is left to our own kernel, and so to our conventions.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/ldl/ways.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256;
constexpr const char *kSytrf[] = {"cusolverDnSsytrf", "cusolverDnDsytrf", "cusolverDnCsytrf", "cusolverDnZsytrf"},
                     *kWorkLength[] = {"cusolverDnSsytrf_bufferSize", "cusolverDnDsytrf_bufferSize",
                                       "cusolverDnCsytrf_bufferSize", "cusolverDnZsytrf_bufferSize"};

// In both kernels `p` is one matrix, as views in the kernels' order, and a block takes a column.
template <class T>
__global__ void __launch_bounds__(kThreads) stage_kernel(const SHOAL_GRID_CONSTANT LdlProblem p, T* copy) {
  const Index n = p.format.n, col = gpu::block_index();
  const Matrix<T> a = p.a.matrix<T>(0);
  for (Index row = gpu::thread_index(); row < n; row += kThreads) {
    const T x = row >= col ? a.get(row, col) : T(0);
    copy[col * n + row] = is_finite(x) ? x : T(0);
    if (!is_finite(x)) *p.info = SHOAL_INFO_NOT_FINITE;
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    unstage_kernel(const SHOAL_GRID_CONSTANT LdlProblem p, const T* copy, const std::int32_t* pivots) {
  if (*p.info != 0) return;
  const Index n = p.format.n, col = gpu::block_index();
  const Matrix<T> ld = p.ld.matrix<T>(0);
  for (Index row = gpu::thread_index(); row < n; row += kThreads)
    ld.set(row, col, row >= col ? copy[col * n + row] : T(0));
  if (gpu::thread_index() == 0)
    p.pivots.matrix<std::int32_t>(0)(col, 0) = p.format.encode({pivots[col] < 0 ? 2 : 1, abs(pivots[col]) - 1});
}

template <class T>
void factor_each(Context& context, LdlProblem all) {
  constexpr int kType = kDtype<T> - SHOAL_FLOAT32;
  for (Batch* batch : {&all.a, &all.ld, &all.pivots}) *batch = all.format.view(*batch);
  const int n = all.format.n;
  const Temporary copy(context, kDtype<T>, 1, n, n, Layout::column_major), pivots(context, SHOAL_INT32, 1, n, 1),
      status(context, SHOAL_INT32, 1, 1, 1);
  int length = 0;
  cusolver::call(context, kWorkLength[kType], n, copy.data, n, &length);
  const Scratch work(context, length * Index{sizeof(T)});
  clear_info(context, all.info, all.a.count);
  for (Index m = 0; m < all.a.count && !context.querying; ++m) {
    const LdlProblem p = all.slice(m, 1);
    gpu::launch(context, stage_kernel<T>, {n, kThreads}, p, copy.pointer<T>(0));
    cusolver::call(context, kSytrf[kType], cusolver::kLower, n, copy.data, n, pivots.data, work.get(), length,
                   status.data);
    merge_info(context, status, p.info);
    flag_non_finite(context, copy, Part::lower, p.info, SHOAL_INFO_NOT_FINITE);
    gpu::launch(context, unstage_kernel<T>, {n, kThreads}, p, copy.pointer<T>(0), pivots.pointer<std::int32_t>(0));
  }
}

}  // namespace

bool ldl_cusolver_available(Context& context) { return cusolver::has(context, kSytrf[0]); }

template <class T>
void ldl_cusolver(Context& context, const LdlProblem& problem) {
  factor_each<T>(context, problem);
  LdlProblem failures = problem;
  failures.only_flagged = true;
  ldl_gpu_block<T>(context, failures, false);
}

SHOAL_FOR_EACH_TYPE(ldl_cusolver, void, Context&, const LdlProblem&);

}  // namespace shoal::impl
