// The SVD from the polar decomposition: A = X H = (X U_H) diag(s) Vh.
// (Higham and Papadimitriou, "A parallel algorithm for computing the polar decomposition", Parallel Comput. 20, 1994.)
#include "ops/common/elementwise.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {

void svd_through_polar(Context& context, const SvdProblem& problem) {
  with_polar_factor(context, problem.a, [&](Chunk part, const PolarFactor& f) {
    const SvdProblem p = part(problem);
    const int n = p.a.cols;
    multiply(context, f.x.adjoint(), f.a, f.spare);
    const Batch left = p.u ? f.a.block(0, 0, n, p.u.cols) : Batch{};
    svd_through_eigh(context, {f.spare, left, p.s, p.vh, p.info, {}, true, true});
    if (p.u) multiply(context, f.x, left, p.u);
    if (p.excess) {
      // X is NaN where the iteration has failed, so eigh has failed too.
      copy(context, f.excess, p.excess);
    } else {
      merge_info(context, f.codes, p.info);
      restore_excess(context, f.excess, p.info, p.s, false);
      invalidate(context, p.u, p.info), invalidate(context, p.vh, p.info);
    }
  });
}

}  // namespace shoal::impl
