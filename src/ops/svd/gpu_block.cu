// svd at any size, with a block for each matrix: one-sided Jacobi, started from the eigenvectors of A^H A. The start
// only saves sweeps; the accuracy is Jacobi's.
#include "gpu/launch.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/eigh/eigh.hpp"
#include "ops/svd/block_jacobi.hpp"
#include "ops/svd/block_results.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

// Occupancy: 64 registers are enough for float32 on chip, and a single warp of float64 does best with 80 (H200).
template <Fit kFit>
constexpr int kThreads = kFit == Fit::one_warp ? gpu::kWarp : BlockPlan::kMostThreads;
template <class T, Fit kFit>
constexpr int kBlocks =
    kFit == Fit::one_warp ? (sizeof(T) == 4 ? 32 : 24) : (kFit == Fit::on_chip && sizeof(T) == 4 ? 2 : 1);

template <class T, Fit kFit>
SHOAL_DEVICE BlockPlan known_plan(const BlockPlan& given) {
  if constexpr (kFit != Fit::one_warp) return given;
  if (gpu::block_size() != gpu::kWarp || gpu::thread_index() >= gpu::kWarp) __builtin_unreachable();
  return one_warp_plan<T>(given.has_v);
}

template <class T>
struct ScaledMatrix {
  Scaling<Real<T>> scaling;
  Real<T> norm_squared;
  bool again;  // graded or diagonal; only the first warp knows
};

// Fills b with the scaled A, and ends with a barrier.
template <class T, class R = Real<T>>
SHOAL_DEVICE ScaledMatrix<T> load_scaled(const Batch& batch, Index matrix, const BlockPlan& plan, const BlockWork<T>& w,
                                         bool review) {
  const Matrix<T> a = batch.matrix<T>(matrix);
  Extent<R> extent;
  block_transfer(
      plan.m, plan.n, a.row_major(),
      [&](int i, int j) { return i < batch.rows && j < batch.cols ? a.get(i, j) : T(0); },
      [&](int i, int j, T x) { w.b[j][i] = x, extent.add(x); });
  const Scaling<R> scaling(gpu::reduce_block(extent.value(), w.partial, gpu::Larger{}));
  bool again = false;
  if (review) {
    // Scaling could flush the smallest rows to zero.
    gpu::sync_block();
    const auto entry = [&](int i, int j) { return w.b[j][i]; };
    if (gpu::thread_index() < gpu::kWarp)
      again = is_graded_or_diagonal<R>(WarpCrew(gpu::kWarp), batch.rows, batch.cols, entry);
    gpu::sync_block();
  }
  R squares = 0;
  plan.group.for_each(plan.n, [&](int j, bool there) {
    if (!there) return;
    map_column(plan.group, w.b, j, [&](T x) {
      x = scaling.apply(x) * R(kHeadroom), squares += abs_squared(x);
      return x;
    });
  });
  gpu::sync_block();
  return {scaling, gpu::reduce_block(squares, w.partial), again && scaling.finite()};
}

template <class T, Fit kFit>
__global__ void __launch_bounds__(kThreads<kFit>, (kBlocks<T, kFit>))
    svd_gram_kernel(const SHOAL_GRID_CONSTANT Batch a, const SHOAL_GRID_CONSTANT Batch gram,
                    const SHOAL_GRID_CONSTANT BlockPlan given, std::byte* scratch) {
  const BlockPlan plan = known_plan<T, kFit>(given);
  const auto w = BlockWork<T>::template at<kFit>(plan, scratch);
  for (Index matrix = gpu::block_index(); matrix < a.count; matrix += gpu::grid_size()) {
    load_scaled(a, matrix, plan, w, false);
    for_gram_entries(w.b, plan.n, [&](int i, int j, T xy) { w.angles[i][j] = xy, w.angles[j][i] = conj(xy); });
    gpu::sync_block();
    const Matrix<T> g = gram.matrix<T>(matrix);
    block_transfer(
        a.cols, a.cols, true, [&](int i, int j) { return w.angles[i][j]; }, [&](int i, int j, T x) { g(i, j) = x; });
  }
}

// Starts from V = `start` if there is one, and info says that it is good; else from the identity.
template <class T, Fit kFit>
__global__ void __launch_bounds__(kThreads<kFit>, (kBlocks<T, kFit>))
    svd_block_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT Batch v_columns,
                     const SHOAL_GRID_CONSTANT Batch start, const SHOAL_GRID_CONSTANT BlockPlan given,
                     std::byte* scratch) {
  const BlockPlan plan = known_plan<T, kFit>(given);
  const auto w = BlockWork<T>::template at<kFit>(plan, scratch);
  const BlockColumns<T> first_v = {plan.has_v ? w.v.data : w.angles.data, plan.n};
  for (Index matrix = gpu::block_index(); matrix < p.a.count; matrix += gpu::grid_size()) {
    const int known = start && p.info[matrix] == 0 ? p.a.cols : 0;
    const Matrix<T> z = start.matrix<T>(start ? matrix : 0);
    block_transfer(
        plan.n, plan.n, true, [&](int i, int j) { return i < known && j < known ? z(i, j) : T(i == j ? 1 : 0); },
        [&](int i, int j, T x) { first_v[j][i] = x; });
    const ScaledMatrix<T> scaled = load_scaled(p.a, matrix, plan, w, p.a.rows <= kLargestGradedOrder);
    if (known != 0) multiply_in_place(w.b, {w.b.data, 0}, first_v, false);
    const ColumnLimits<Real<T>> limits(p.iteration, p.a.rows, scaled.norm_squared);
    const bool converged = BlockJacobi<T>(plan, w, limits).run();
    write_results(p, v_columns, matrix, plan, w, scaled.scaling, limits.floor, converged);
    if (gpu::thread_index() == 0 && scaled.again) p.info[matrix] = kAgain;
    gpu::sync_block();
  }
}

template <class T>
bool takes_one_warp(const SvdProblem& p) {
  return !kIsComplex<T> && p.a.rows <= kOneWarpOrder;
}

template <class T>
BlockPlan plan_for(const Context& context, const SvdProblem& p) {
  if (takes_one_warp<T>(p)) return one_warp_plan<T>(bool(p.vh));
  return plan_block<T>(p.a.rows, p.a.cols, p.u.cols, bool(p.vh), Index(context.device->shared_bytes));
}

// Calls launch.operator()<Fit>(grid, plan, scratch) with as many blocks as there is scratch for.
template <class T, class Launch>
void with_plan(Context& context, const SvdProblem& p, Launch launch) {
  const BlockPlan plan = plan_for<T>(context, p);
  const bool on_chip = plan.scratch_bytes == 0;
  const Index resident = smaller<Index>(p.a.count, Index{2} * context.device->multiprocessors);
  const Index blocks =
      on_chip ? smaller<Index>(p.a.count, 1 << 20) : items_that_fit(context, resident, plan.scratch_bytes);
  const Scratch scratch(context, blocks * plan.scratch_bytes);
  const gpu::Grid grid = {blocks, plan.threads, std::size_t(plan.shared_bytes)};
  if constexpr (!kIsComplex<T>) {
    if (takes_one_warp<T>(p)) return launch.template operator()<Fit::one_warp>(grid, plan, nullptr);
  }
  on_chip ? launch.template operator()<Fit::on_chip>(grid, plan, nullptr)
          : launch.template operator()<Fit::anywhere>(grid, plan, scratch.get());
}

// Leaves the eigenvectors of A^H A in `start`.
template <class T>
void find_start(Context& context, const SvdProblem& p, const Batch& start) {
  with_plan<T>(context, {p.a, {}, {}, {}, nullptr}, [&]<Fit kFit>(gpu::Grid grid, BlockPlan plan, std::byte* scratch) {
    gpu::launch(context, svd_gram_kernel<T, kFit>, grid, p.a, start, plan, scratch);
  });
  const Temporary eigenvalues(context, p.a.count, {p.s.dtype, p.a.cols});
  eigh(context, {start, eigenvalues, start, p.info});
}

template <class T>
void solve(Context& context, const SvdProblem& problem) {
  const auto iterate = [&](Chunk part, const Batch& start) {
    const SvdProblem p = part(problem);
    if (start) find_start<T>(context, p, start);
    with_plan<T>(context, p, [&]<Fit kFit>(gpu::Grid grid, BlockPlan plan, std::byte* scratch) {
      gpu::launch(context, svd_block_kernel<T, kFit>, grid, p, p.vh.adjoint(), start, plan, scratch);
    });
  };
  // A caller who allows few sweeps, or wants no sorting, is after the iterates or the order of plain Jacobi.
  const int n = problem.a.cols, sweeps = problem.iteration.max_sweeps;
  const bool starts = plan_for<T>(context, problem).multiplies() && problem.sort && (sweeps == 0 || sweeps >= 15);
  if (!starts) return iterate({0, problem.a.count}, {});
  with_temporaries(context, problem.a.count, {{kDtype<T>, n, n}}, iterate, n * Index{sizeof(T)});
}

}  // namespace

void svd_block(Context& context, const SvdProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
