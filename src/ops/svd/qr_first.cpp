// The SVD of a tall matrix from that of its triangular factor: A = Q R = (Q U_R) diag(s) Vh.
#include "core/scratch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/qr/qr.hpp"
#include "ops/svd/ways.hpp"

namespace shoal::impl {

void svd_through_qr(Context& context, const SvdProblem& problem) {
  const int m = problem.a.rows, n = problem.a.cols;
  const int q_cols = larger(n, problem.u.cols), k = smaller(n, problem.u.cols), beyond = q_cols - n;
  const shoal_dtype dtype = problem.a.dtype;
  const Index elements = Index{q_cols} * (problem.u ? m + n : n) + Index{n} * k + 1 + (problem.excess ? n + 1 : 0);
  const Index chunk = chunk_length(context, problem.a.count, elements * size_of(dtype));
  const Temporary all_q(context, problem.u.dtype, chunk, m, q_cols), all_r(context, dtype, chunk, q_cols, n);
  const Temporary all_left(context, problem.u.dtype, chunk, n, k), all_codes(context, SHOAL_INT32, chunk, 1, 1);
  const Temporary all_excess(context, problem.excess.dtype, chunk, 1, 1);
  in_chunks(problem.a.count, chunk, [&](Index first, Index length) {
    const SvdProblem p = problem.slice(first, length);
    const Batch q = all_q.slice(0, length), r = all_r.slice(0, length), codes = all_codes.slice(0, length);
    const Batch excess = all_excess.slice(0, length);
    auto* info = static_cast<std::int32_t*>(codes.data);
    excess ? qr_in_range(context, p.a, q, r, excess, info) : qr(context, p.a, q, r, info);
    SvdProblem square = p;
    square.a = r.block(0, 0, n, n), square.u = all_left.slice(0, length);
    svd(context, square);
    excess ? merge_qr_outcome(context, codes, excess, p.info, p.excess) : merge_info(context, codes, p.info);
    if (!p.u) return;
    multiply(context, q.block(0, 0, m, n), square.u, p.u.block(0, 0, m, k));
    if (beyond == 0) return;
    copy(context, q.block(0, n, m, beyond), p.u.block(0, n, m, beyond));
    invalidate(context, p.u, p.info, p.tolerated());
  });
}

}  // namespace shoal::impl
