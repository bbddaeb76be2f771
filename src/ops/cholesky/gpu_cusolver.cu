// cholesky through cuSOLVER, on column-major copies, with our own checks and conventions around it.
#include "gpu/search.hpp"
#include "ops/cholesky/methods.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/gpu_turn.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

template <class T>
__global__ void __launch_bounds__(TurnedTile<T>::kThreads)
    stage_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p, T* copies) {
  const TurnedTile<T> tile(p.a);
  const Index n = p.a.rows;
  const Matrix<T> a = p.a.matrix<T>(tile.matrix), copy = {copies + tile.matrix * n * n, 1, n};
  tile.move(
      p.a.row_major(), [&](int i, int j) { return i >= j ? a.get(i, j) : T(0); }, false,
      [&](int i, int j, T x) {
        const T entry = copy(i, j) = i == j ? T(real(x)) : x;
        if (!is_finite(entry)) p.info[tile.matrix] = SHOAL_INFO_NOT_FINITE;
      });
}

constexpr int kReportThreads = 1024;

// If the input was finite, a pivot that is not comes from an overflow, which a definite matrix cannot cause.
template <class T>
__global__ void __launch_bounds__(kReportThreads)
    report_kernel(const T* copies, int n, const std::int32_t* statuses, std::int32_t* info) {
  const Index m = gpu::block_index();
  int first = n + 1;
  for (int i = gpu::thread_index(); i < n; i += kReportThreads)
    if (!is_finite(copies[(m * n + i) * n + i])) first = smaller(first, i + 1);
  if (statuses[m] != 0) first = smaller(first, larger(statuses[m], 1));
  const auto from_end =
      int(gpu::largest_in_team<kReportThreads>(unsigned(n + 1 - first), gpu::shared_memory<unsigned>()));
  if (gpu::thread_index() == 0 && from_end != 0 && info[m] == 0) info[m] = n + 1 - from_end;
}

template <class T>
__global__ void __launch_bounds__(TurnedTile<T>::kThreads)
    unstage_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p, T* copies) {
  const TurnedTile<T> tile(p.a);
  const Index n = p.a.rows;
  const Matrix<T> l = p.factor.matrix<T>(tile.matrix), copy = {copies + tile.matrix * n * n, 1, n};
  const bool failed = p.info[tile.matrix] != 0;
  tile.move(
      false, [&](int i, int j) { return i >= j ? copy(i, j) : T(0); }, p.factor.row_major(),
      [&](int i, int j, T x) {
        if (i >= j || !p.keep_upper) l.set(i, j, failed ? filled<T>(kNaN<T>) : x);
      });
}

}  // namespace

bool cusolver_fits(Context& context, const CholeskyProblem& /*problem*/) {
  return cusolver::has(context, cusolver::Routine::potrf);
}

void cholesky_cusolver(Context& context, const CholeskyProblem& problem) {
  clear_info(context, problem.info, problem.a.count);
  const auto step = [&](Chunk part, const Batch& copies, const Batch& statuses) {
    with_type(copies.dtype, [&]<class T>() {
      const CholeskyProblem p = part(problem);
      gpu::launch(context, stage_kernel<T>, TurnedTile<T>::grid(p.a), p, copies.elements<T>());
      cusolver::potrf(context, copies, statuses.elements());
      gpu::launch(context, report_kernel<T>, {part.length, kReportThreads, gpu::kWarp * sizeof(unsigned)},
                  copies.elements<T>(), p.a.rows, statuses.elements(), p.info);
      gpu::launch(context, unstage_kernel<T>, TurnedTile<T>::grid(p.a), p, copies.elements<T>());
    });
  };
  with_temporaries(context, problem.a.count, {room_by_columns(problem.a), kOneInteger}, step);
}

}  // namespace shoal::impl
