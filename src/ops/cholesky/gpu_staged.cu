// cholesky for a few large matrices, on column-major copies, with our own checks and conventions around the method.
#include <vector>

#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "gpu/team.hpp"
#include "ops/cholesky/ways.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kLargestLeaf = 256, kThreads = 256;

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

// L11 L11^H = A11, L21 = A21 L11^-H, and L22 L22^H = A22 - L21 L21^H.
template <class T>
void factor_by_halves(Context& context, const Batch& a, int offset, std::int32_t* statuses, std::int32_t* info) {
  if (a.rows <= kLargestLeaf) {
    cholesky_gpu_block<T>(context, {a, a, statuses, true});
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
void factor_by_cusolver(Context& context, const Batch& a, std::int32_t* statuses, std::int32_t* info) {
  constexpr int kType = cusolver::data_type(kDtype<T>);
  const Index n = a.rows;
  const auto call = [&](const char* name, void* matrix, auto... rest) {
    cusolver::call(context, name, static_cast<void*>(nullptr), cusolver::kLower, n, kType, matrix, n, kType, rest...);
  };
  std::size_t device_bytes = 0, host_bytes = 0;
  call("cusolverDnXpotrf_bufferSize", a.data, &device_bytes, &host_bytes);
  const Scratch work(context, Index(device_bytes));
  std::vector<std::byte> host(host_bytes);
  for (Index m = 0; m < a.count && !context.querying; ++m)
    call("cusolverDnXpotrf", a.pointer<T>(m), work.get(), device_bytes, host.data(), host_bytes, statuses + m);
  gpu::launch(context, report_kernel<T>, {a.count, gpu::kWarp}, a, statuses, 0, true, info);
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

}  // namespace

bool cholesky_cusolver_available(Context& context) { return cusolver::has(context, "cusolverDnXpotrf"); }

template <class T>
void cholesky_gpu_staged(Context& context, const CholeskyProblem& p, bool by_cusolver) {
  const int n = p.a.rows;
  const Index chunk = chunk_length(context, p.a.count, Index{n} * n * Index{sizeof(T)});
  const Temporary copies(context, kDtype<T>, chunk, n, n, Layout::column_major);
  const Scratch statuses(context, chunk * Index{sizeof(std::int32_t)});
  clear_info(context, p.info, p.a.count);
  in_chunks(p.a.count, chunk, [&](Index first, Index length) {
    const CholeskyProblem part = {p.a.slice(first, length), p.factor.slice(first, length), p.info + first,
                                  p.keep_upper};
    gpu::launch(context, stage_kernel<T>, {length * n, kThreads}, part, static_cast<T*>(copies.data));
    if (by_cusolver) {
      factor_by_cusolver<T>(context, copies.slice(0, length), statuses.get<std::int32_t>(), part.info);
    } else {
      factor_by_halves<T>(context, copies.slice(0, length), 0, statuses.get<std::int32_t>(), part.info);
    }
    gpu::launch(context, unstage_kernel<T>, {length * n, kThreads}, part, static_cast<T*>(copies.data));
  });
}

SHOAL_FOR_EACH_TYPE(cholesky_gpu_staged, void, Context&, const CholeskyProblem&, bool);

}  // namespace shoal::impl
