// svd of the marked matrices on a GPU, each by a crew in shared memory.
#include "ops/common/for_crews.hpp"
#include "ops/svd/diagonal.hpp"
#include "ops/svd/graded.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct SolveGraded {
  using Solver = GradedSvd<WarpCrew, T>;
  SvdProblem p;

  SHOAL_DEVICE void operator()(const WarpCrew& crew, Index m, bool due) const {
    due &= !solve_diagonal<T>(crew, p, m, due);
    if (!crew.in_step(due)) return;
    const Solver solver(crew, p, gpu::shared_memory<T>() + crew.index_in_warp() * (Solver::elements(p) | 1));
    const Matrix<T> a = p.a.matrix<T>(m);
    for_entries(crew, p.a.rows, p.a.cols,
                [&](int i, int j) { solver.a[j][i] = due ? a.get(i, j) : T(i == j ? 1 : 0); });
    store_graded<T>(crew, p, m, due, solver, solver.run(), [](auto x) { return x; });
  }
};

}  // namespace

void svd_gpu_graded(Context& context, const SvdProblem& p) {
  // A thread for each pair of columns; longer columns take more, so that a warp's matrices stay within 32 KB.
  const int threads = p.a.rows <= 8 ? ceil_div(p.a.rows, 2) : p.a.rows;
  with_type(p.a.dtype, [&]<class T>() {
    const Index bytes = (GradedSvd<WarpCrew, T>::elements(p) | 1) * Index{sizeof(T)};
    launch_crews(context, {p.a.count, p.info, threads, bytes}, SolveGraded<T>{p});
  });
}

}  // namespace shoal::impl
