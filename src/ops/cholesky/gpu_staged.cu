// cholesky for a few large matrices, on column-major copies, with our own checks and conventions around the method.
#include "gpu/team.hpp"
#include "ops/cholesky/tuning.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256;

// A block takes a column, or a row if that is how `a` lies in memory.
template <class T>
__global__ void __launch_bounds__(kThreads) stage_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p, T* copies) {
  const Index n = p.a.rows, m = gpu::block_index() / n, line = gpu::block_index() % n;
  const Matrix<T> a = p.a.matrix<T>(m);
  for (Index k = gpu::thread_index(); k < n; k += kThreads) {
    const Index row = a.row_major() ? line : k, col = a.row_major() ? k : line;
    const T x = row >= col ? a.hermitian(row, col) : T(0);
    copies[(m * n + col) * n + row] = x;
    if (!is_finite(x)) p.info[m] = SHOAL_INFO_NOT_FINITE;
  }
}

// Takes into info the first failure in a factored block of the diagonal that starts at `offset`. If the input was
// finite, a block or a pivot that is not comes from an overflow, which a definite matrix cannot cause.
template <class T>
__global__ void __launch_bounds__(gpu::kWarp)
    report_kernel(const SHOAL_GRID_CONSTANT Batch factored, const std::int32_t* statuses, int offset, bool scan,
                  std::int32_t* info) {
  const Index m = gpu::block_index();
  const Matrix<T> l = factored.matrix<T>(m);
  const int n = factored.rows;
  int first = statuses[m] == 0 ? n + 1 : larger(statuses[m], 1);
  for (int i = gpu::lane_index(); scan && i + 1 < first; i += gpu::kWarp)
    if (!is_finite(l(i, i))) first = i + 1;
  first = -gpu::reduce_lanes<gpu::kWarp>(-first, gpu::Larger{});
  if (gpu::lane_index() == 0 && info[m] == 0 && first <= n) info[m] = offset + first;
}

// L11 L11^H = A11, L21 = A21 L11^-H, and L22 L22^H = A22 - L21 L21^H (Gustavson, "Recursion leads to automatic
// variable blocking for dense linear-algebra algorithms", IBM J. Res. Dev. 41, 1997).
template <class T>
void factor_by_halves(Context& context, const Batch& a, int offset, std::int32_t* statuses, std::int32_t* info) {
  if (a.rows <= kLargestCholeskyLeaf) {
    cholesky_block(context, {a, a, statuses, true});
    return gpu::launch(context, report_kernel<T>, {a.count, gpu::kWarp}, a, statuses, offset, false, info);
  }
  const int top = round_up(a.rows / 2, 64), rest = a.rows - top;
  const Batch a11 = a.block(0, 0, top, top), a21 = a.block(top, 0, rest, top), a22 = a.block(top, top, rest, rest);
  factor_by_halves<T>(context, a11, offset, statuses, info);
  solve_triangular(context, a11, a21.adjoint(), a21.adjoint(), nullptr, Part::lower);
  multiply(context, a21, a21.adjoint(), a22, -1, 1);
  factor_by_halves<T>(context, a22, offset + top, statuses, info);
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    unstage_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p, const T* copies) {
  const Index n = p.a.rows, m = gpu::block_index() / n, line = gpu::block_index() % n;
  const Matrix<T> l = p.factor.matrix<T>(m);
  const bool failed = p.info[m] != 0;
  for (Index k = gpu::thread_index(); k < n; k += kThreads) {
    const Index row = l.row_major() ? line : k, col = l.row_major() ? k : line;
    if (row < col && p.keep_upper) continue;
    l.set(row, col, failed ? filled<T>(kNaN<T>) : (row >= col ? copies[(m * n + col) * n + row] : T(0)));
  }
}

// Calls factor.template operator()<T>(copies, statuses, info) on chunks.
template <class Factor>
void on_staged_copies(Context& context, const CholeskyProblem& problem, Factor factor) {
  clear_info(context, problem.info, problem.a.count);
  with_temporaries(context, problem.a.count, {room_by_columns(problem.a), kOneInteger},
                   [&](Chunk part, const Batch& copies, const Batch& statuses) {
                     with_type(copies.dtype, [&]<class T>() {
                       const CholeskyProblem p = part(problem);
                       const gpu::Grid grid = {part.length * p.a.rows, kThreads};
                       gpu::launch(context, stage_kernel<T>, grid, p, copies.elements<T>());
                       factor.template operator()<T>(copies, statuses.elements(), p.info);
                       gpu::launch(context, unstage_kernel<T>, grid, p, copies.elements<T>());
                     });
                   });
}

}  // namespace

void cholesky_by_halves(Context& context, const CholeskyProblem& problem) {
  on_staged_copies(context, problem, [&]<class T>(const Batch& a, std::int32_t* statuses, std::int32_t* info) {
    factor_by_halves<T>(context, a, 0, statuses, info);
  });
}

bool cusolver_fits(Context& context, const CholeskyProblem& /*problem*/) {
  return cusolver::has(context, cusolver::Routine::potrf);
}

void cholesky_cusolver(Context& context, const CholeskyProblem& problem) {
  on_staged_copies(context, problem, [&]<class T>(const Batch& a, std::int32_t* statuses, std::int32_t* info) {
    cusolver::potrf(context, a, statuses);
    gpu::launch(context, report_kernel<T>, {a.count, gpu::kWarp}, a, statuses, 0, true, info);
  });
}

}  // namespace shoal::impl
