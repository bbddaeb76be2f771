// eigh in the stages of staged_handover.hpp. The graded matrices whose small eigenvalues divide and conquer would lose,
// go to the rows method.
#include "ops/eigh/staged_handover.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {

bool staged_fits(Context& context, const Eigenproblem& p) {
  return !p.jacobi() && fits_a_bucket<kEighReduceBuckets>(context, p) &&
         with_type(p.a.dtype, [&]<class T>() { return staged_reduce_fits<T>(context, p.a.rows); }) &&
         (!p.v || staged_merge_fits(context, p));
}

void eigh_staged(Context& context, const Eigenproblem& problem) {
  Handover handover(problem, bucket_for(kEighReduceBuckets, problem.a.dtype, problem.a.rows).rest);
  const Index most = items_that_fit(context, problem.a.count, handover.bytes);
  const Scratch scratch(context, most * handover.bytes);
  handover.data = scratch.get();
  const auto solve = problem.v ? staged_merge : (ql_beats_bisection(context, problem) ? staged_ql : staged_bisect);
  in_chunks(problem.a.count, most, [&](Chunk chunk) {
    const Eigenproblem p = chunk(problem);
    with_type(p.a.dtype, [&]<class T>() {
      staged_reduce<T>(context, p, handover);
      solve(context, p, handover);
      if (p.v) staged_transform_back<T>(context, p, handover);
    });
  });
  if (problem.v && problem.a.rows <= kLargestGradedEighOrder) solve_deferred(context, problem);
}

}  // namespace shoal::impl
