// eigh through cuSOLVER, on a scaled copy, with our own checks and conventions around it.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/methods.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 1024;

template <class R>
constexpr R kCusolverLift = 0x1p32;

template <class T>
struct Staged {
  T* matrices;  // column-major
  Real<T>* values;
  Scaling<Real<T>>* scalings;
  int* statuses;
  bool* set_aside;
};

// cuSOLVER loses orthogonality, or returns NaN, when a column of the reduction becomes so small that its squares
// underflow, as for graded or exactly singular matrices. So the matrix is lifted, and each entry gets noise of an ulp
// of its own size. Off the diagonal the noise has a floor of eps^2 of the largest entry, far below any rounding error:
// without it, many zero rows take the columns close to underflow again.
template <class T>
SHOAL_DEVICE T dithered(T x, int row, int col) {
  using R = Real<T>;
  std::uint32_t hash = (unsigned(row) * 0x9e3779b1U) ^ (unsigned(col) * 0x85ebca77U);
  hash = (hash ^ hash >> 15) * 0xc2b2ae3dU;
  const R floor = row == col ? 0 : kEps<R> * kCusolverLift<R>;
  return x + T(R(int(hash >> 16) - 32768) / 32768 * kEps<R> * (largest_part(x) + floor));
}

template <class T>
__global__ void __launch_bounds__(kThreads) prepare_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, Staged<T> staged) {
  using R = Real<T>;
  const Index m = gpu::block_index(), n = p.a.rows;
  const Extents<R> extents = block_extents(p.a.matrix<T>(m), p.a.rows, gpu::shared_memory<R>());
  const Survey<R> survey =
      survey_matrix<T>(p, m, p.a.rows, n <= kLargestGradedEighOrder, staged.values + m * n, extents);
  const Scaling<R> scaling(larger(survey.extent / kCusolverLift<R>, kSmallestNormal<R>));
  if (gpu::thread_index() == 0) staged.scalings[m] = scaling, staged.set_aside[m] = survey.set_aside;
  for_lower_triangle(p.a.matrix<T>(m), p.a.rows, [&](int row, int col, T x) {
    staged.matrices[(m * n + col) * n + row] = survey.set_aside ? T(0) : dithered(scaling.apply(x), row, col);
  });
}

// `parts` blocks share a matrix. They sort, since cuSOLVER can leave the values of a cluster out of order.
template <class T>
__global__ void __launch_bounds__(kThreads)
    finish_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, Staged<T> staged, int parts) {
  const Index m = gpu::block_index() / parts;
  const int n = p.a.rows;
  if (staged.set_aside[m]) return;
  block_finish(p, m, n, staged.values + m * n, Rows<T>{staged.matrices + m * n * n, n}, staged.scalings[m],
               staged.statuses[m] == 0, true, int(gpu::block_index() % parts), parts);
}

// XsyevBatched fails at 65,536 matrices and at 2^31 elements.
Index longest_call(const Batch& a) {
  return smaller<Index>(32768, std::numeric_limits<std::int32_t>::max() / (Index{a.rows} * a.rows));
}

template <class T>
void solve(Context& context, const Eigenproblem& problem, bool batched) {
  using R = Real<T>;
  const Batch& a = problem.a;
  const bool vectors = bool(problem.v);
  const Room list = {kDtype<R>, a.rows};
  const Index bytes = a.bytes_each() + list.bytes() + Index(sizeof(Scaling<R>) + sizeof(int) + 1);
  const auto work_bytes = [&](Index count) {
    return batched ? cusolver::syev_batched_bytes(context, a, count, vectors)
                   : cusolver::syevd_bytes(context, a, vectors);
  };
  // A refusal comes with the first question, before any result is written.
  Index chunk = items_that_fit(context, smaller(a.count, larger<Index>(longest_call(a), 1)), bytes);
  while (chunk * bytes + round_up(work_bytes(chunk), 1024) > scratch_room(context) && chunk > 1) chunk = chunk * 3 / 4;

  const Temporary matrices(context, chunk, room_by_columns(a)), values(context, chunk, list),
      statuses(context, chunk, kOneInteger);
  const Scratch scalings(context, chunk * Index{sizeof(Scaling<R>)}), set_aside(context, chunk);
  const Staged<T> staged = {matrices.elements<T>(), values.elements<R>(), scalings.get<Scaling<R>>(),
                            statuses.elements(), set_aside.get<bool>()};
  in_chunks(a.count, chunk, [&](Chunk part) {
    const Eigenproblem p = part(problem);
    const int parts = ceil_div(a.rows, kThreads / gpu::kWarp);
    gpu::launch(context, prepare_kernel<T>, {part.length, kThreads, kThreads / gpu::kWarp * sizeof(R)}, p, staged);
    (batched ? cusolver::syev_batched : cusolver::syevd)(context, matrices.slice(0, part.length), values, vectors,
                                                         staged.statuses);
    gpu::launch(context, finish_kernel<T>, {part.length * parts, kThreads}, p, staged, parts);
  });
  if (a.rows <= kLargestGradedEighOrder) solve_deferred(context, problem);
}

}  // namespace

// It loses small eigenvalues, and beyond QL's orders only our bisection finds them.
bool cusolver_fits(Context& context, const Eigenproblem& p) {
  const int n = p.a.rows;
  return !p.jacobi() && !p.sizes && (p.v || n <= kLargestGradedEighOrder || n > kLargestGradedEigvalshOrder) &&
         cusolver::has(context, cusolver::Routine::syevd);
}

bool cusolver_batched_fits(Context& context, const Eigenproblem& p) {
  return p.a.count > 1 && longest_call(p.a) > 1 && cusolver_fits(context, p) &&
         cusolver::has(context, cusolver::Routine::syev_batched);
}

void eigh_cusolver(Context& context, const Eigenproblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem, false); });
}

void eigh_cusolver_batched(Context& context, const Eigenproblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem, true); });
}

}  // namespace shoal::impl
