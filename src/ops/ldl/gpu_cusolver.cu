// ldl_factor for a few large symmetric matrices, through cuSOLVER on a column-major copy of each. A matrix for which
// that gives anything but finite factors and no zero pivot is left to our own kernel, and so to our conventions.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/ldl/methods.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256;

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
  for (Batch* batch : {&all.a, &all.ld, &all.pivots}) *batch = all.format.view(*batch);
  const int n = all.format.n;
  const Temporary copy(context, 1, room_by_columns(all.a)), pivots(context, 1, {SHOAL_INT32, n}),
      status(context, 1, kOneInteger);
  clear_info(context, all.info, all.a.count);
  in_chunks(all.a.count, 1, [&](Chunk one) {
    const LdlProblem p = one(all);
    gpu::launch(context, stage_kernel<T>, {n, kThreads}, p, copy.elements<T>());
    cusolver::sytrf(context, copy, pivots, status.elements());
    merge_info(context, status, p.info);
    flag_non_finite(context, copy, Part::lower, p.info, SHOAL_INFO_NOT_FINITE);
    gpu::launch(context, unstage_kernel<T>, {n, kThreads}, p, copy.elements<T>(), pivots.elements());
  });
}

}  // namespace

// cuSOLVER has no Hermitian form, and counts elements in 32 bits.
bool cusolver_fits(Context& context, const LdlProblem& p) {
  return !(is_complex(p.a.dtype) && p.format.hermitian) && p.format.n <= 46'000 &&
         cusolver::has(context, cusolver::Routine::sytrf);
}

void ldl_cusolver(Context& context, const LdlProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { factor_each<T>(context, problem); });
  LdlProblem failures = problem;
  failures.only_flagged = true;
  ldl_block(context, failures);
}

}  // namespace shoal::impl
