// The SVD of a tall matrix from that of its triangular factor: A = Q R = (Q U_R) diag(s) Vh.
// (Chan, "An improved algorithm for computing the singular value decomposition", 1982.)
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/views.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/qr/qr.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {

void svd_through_qr(Context& context, const SvdProblem& problem) {
  const int m = problem.a.rows, n = problem.a.cols;
  const int q_cols = larger(n, problem.u.cols), k = smaller(n, problem.u.cols), beyond = q_cols - n;
  const shoal_dtype dtype = problem.a.dtype;
  const auto step = [&](Chunk part, const Batch& q, const Batch& r, const Batch& left, const Batch& codes,
                        const Batch& excess) {
    const SvdProblem p = part(problem);
    excess ? qr_in_range(context, p.a, q, r, excess, codes.elements()) : qr(context, p.a, q, r, codes.elements());
    SvdProblem square = p;
    square.a = r.block(0, 0, n, n), square.u = left;
    svd(context, square);
    excess ? merge_qr_outcome(context, codes, excess, p.info, p.excess) : merge_info(context, codes, p.info);
    if (!p.u) return;
    multiply(context, q.block(0, 0, m, n), square.u, p.u.block(0, 0, m, k));
    if (beyond == 0) return;
    copy(context, q.block(0, n, m, beyond), p.u.block(0, n, m, beyond));
    invalidate(context, p.u, p.info, p.tolerated());
  };
  const Room rooms[] = {{problem.u.dtype, m, q_cols},
                        {dtype, q_cols, n},
                        {problem.u.dtype, n, k},
                        kOneInteger,
                        {problem.excess.dtype, 1}};
  with_temporaries(context, problem.a.count, rooms, step, problem.excess ? n * size_of(dtype) : 0);
}

bool svd_tree_fits(Context& context, const SvdProblem& p) {
  return p.u && p.u.cols <= p.a.cols && !p.excess && takes_an_axis(p.u) && qr_can_split_rows(context, p.a);
}

void svd_through_tree(Context& context, const SvdProblem& problem) {
  const int n = problem.a.cols;
  const auto step = [&](Chunk part, const Batch& r, const Batch& left, const Batch& codes) {
    SvdProblem square = part(problem);
    square.a = r, square.u = left;
    qr_times(context, part(problem.a), part(problem.u), r, codes.elements(), [&](Chunk some) {
      svd(context, some(square));
      merge_info(context, some(codes), some(square.info));
      return some(left);
    });
  };
  const shoal_dtype dtype = problem.a.dtype;
  with_temporaries(context, problem.a.count, {{dtype, n, n}, {dtype, n, problem.u.cols}, kOneInteger}, step);
}

}  // namespace shoal::impl
