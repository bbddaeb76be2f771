// The methods that are made of the kernels of stages.hpp.
#include "ops/common/chunks.hpp"
#include "ops/svd/stages.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

bool householder_fits(Context& context, const SvdProblem& p) {
  return p.a.rows == p.a.cols && reduction_fits(context, p) && back_fits(context, p);
}

void run_stages(Context& context, const SvdProblem& problem, decltype(bidiagonal_by_rows)* solve_bidiagonal) {
  const int n = problem.a.rows, rest = rest_of_reduction(problem.a);
  const ReflectorLayout layout = reflector_layout(problem.a);
  const auto step = [&](Chunk part, const auto&... scratch) {
    const SvdProblem p = part(problem);
    const Stages stages = {layout, scratch...};
    reduce_to_bidiagonal(context, p.a, stages);
    solve_bidiagonal(context, p, stages);
    transform_back(context, p, stages);
  };
  const auto for_vectors = [&](shoal_dtype dtype) { return problem.u || problem.vh ? dtype : 0; };
  const Room rooms[] = {{problem.s.dtype, 2 * n + 2},
                        {problem.a.dtype, rest, rest},
                        {for_vectors(problem.a.dtype), 2, layout.size()},
                        {for_vectors(problem.s.dtype), 2 * n, round_up(n, 4)},
                        {for_vectors(SHOAL_INT32), n}};
  with_temporaries(context, problem.a.count, rooms, step);
}

}  // namespace

bool svd_rows_fit(Context& context, const SvdProblem& p) {
  const int most =
      p.u || p.vh ? largest_order(kSvdRowsBuckets, p.s.dtype) : largest_order(kSvdValuesBuckets, p.s.dtype);
  return p.a.rows <= most && householder_fits(context, p);
}
void svd_rows(Context& context, const SvdProblem& problem) { run_stages(context, problem, bidiagonal_by_rows); }

bool svd_merges_fit(Context& context, const SvdProblem& p) {
  return householder_fits(context, p) && merges_fit(context, p);
}
void svd_merges(Context& context, const SvdProblem& problem) { run_stages(context, problem, bidiagonal_by_merges); }

}  // namespace shoal::impl
