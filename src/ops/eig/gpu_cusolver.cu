// eig through cuSOLVER, between our own balancing and conventions.
#include "ops/common/chunks.hpp"
#include "ops/eig/block_crew.hpp"
#include "ops/eig/solve.hpp"
#include "ops/eig/tuning.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl::eig {
namespace {

// A chunk's temporaries. cuSOLVER's are by columns.
template <class T>
struct Staged {
  T *work, *matrices, *values, *vectors;
  const std::int32_t* statuses;

  SHOAL_DEVICE T* work_of(const Problem& p, Index m) const { return work + m * Work<T>::elements(p.a.rows, p.goal()); }
};

template <class T>
__global__ void __launch_bounds__(kMostThreads) stage_kernel(const SHOAL_GRID_CONSTANT Problem p, Staged<T> staged) {
  const Index m = gpu::block_index(), n = p.a.rows;
  const Work<T> w(p.a.rows, p.goal(), staged.work_of(p, m));
  load_matrix(BlockCrew{}, w, p.a, m);
  prepare(BlockCrew{}, w, true);
  along_memory(BlockCrew{}, p.a, [&](int i, int j) { staged.matrices[(m * n + j) * n + i] = w.h[i][j]; });
}

// In the place of OwnSteps, on a matrix that has been prepared a second time, with the same bits.
template <class T>
struct FetchingSteps : OwnSteps {
  static constexpr bool kCanRepeat = false;
  Staged<T> staged;

  SHOAL_DEVICE bool run(BlockCrew crew, const Work<T>& w, const Window<T>& window) const {
    const Index m = gpu::block_index(), n = w.n;
    const T* values = staged.values + m * 2 * n;
    const bool converged = staged.statuses[m] == 0;
    bool moved = false;  // an isolated eigenvalue, which the results take from its old place
    crew.for_each(0, w.n, [&](int k) {
      w.list[k] = converged ? values[k] : zero<T>();
      if constexpr (!kIsComplex<T>) w.imaginary[k] = converged ? values[n + k] : 0;
      moved |= !window.holds(k) && !is_zero(w.list[k] - w.h[k][k]);
    });
    take_vectors(crew, w, staged.vectors + (w.goal == Goal::vectors ? m * n * n : 0));
    return !crew.in_crew(moved) && converged;
  }
};

template <class T>
__global__ void __launch_bounds__(kMostThreads) finish_kernel(const SHOAL_GRID_CONSTANT Problem p, Staged<T> staged) {
  const Index m = gpu::block_index();
  solve_matrix(BlockCrew{}, FetchingSteps<T>{{}, staged}, p, m, true, staged.work_of(p, m));
}

}  // namespace

bool cusolver_fits(Context& context, const Problem& p) {
  constexpr int kLargestOrder = 32'000;  // a Room counts the work space in 32 bits
  return !p.t && p.a.rows <= kLargestOrder && cusolver::has(context, cusolver::Routine::geev);
}

void by_cusolver(Context& context, const Problem& problem) {
  const Batch& a = problem.a;
  with_type(a.dtype, [&]<class T>() {
    const Room square = room_by_columns(a), work = {a.dtype, int(Work<T>::elements(a.rows, problem.goal()))};
    const auto step = [&](Chunk chunk, const Batch& memory, const Batch& matrices, const Batch& values,
                          const Batch& vectors, const Batch& statuses) {
      const Staged<T> staged = {memory.elements<T>(), matrices.elements<T>(), values.elements<T>(),
                                vectors.elements<T>(), statuses.elements()};
      const gpu::Grid grid = {chunk.length, block_threads(problem), kPartialBytes};
      gpu::launch(context, stage_kernel<T>, grid, chunk(problem), staged);
      cusolver::geev(context, matrices, values, vectors, statuses.elements());
      gpu::launch(context, finish_kernel<T>, grid, chunk(problem), staged);
    };
    with_temporaries(context, a.count, {work, square, {a.dtype, 2 * a.rows}, problem.v ? square : Room{}, kOneInteger},
                     step);
  });
  Problem rest = problem;
  rest.only_marked = true;
  by_blocks(context, rest);
}

}  // namespace shoal::impl::eig
