#include "ops/svd/svd.hpp"

#include "core/scratch.hpp"
#include "core/way.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/precision.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/ways.hpp"
#include "shoal/svd.h"

namespace shoal::impl {
namespace {

// On a GPU it also pays wherever it brings the matrix into registers.
bool starts_with_qr(const Context& context, Index m, Index n) {
  return context.on_gpu() ? m > kMostTeamRows && (n <= kMostTeamRows || m > 2 * n) : m > 16 && m > 2 * n;
}

void svd_on_cpu(Context& context, const SvdProblem& p) {
  const Index m = p.a.rows, n = p.a.cols, count = p.a.count;
  // A group of lanes takes as long as about n / 8 calls of LAPACK, and falls behind once it leaves the cache.
  const bool lapack_is_faster =
      n > (size_of(p.a.dtype) == 16 ? 104 : (size_of(p.a.dtype) == 8 ? 136 : 160)) || (n >= 16 && count <= n / 8);
  const bool lapack_fits = !p.jacobi() && m * larger<Index>(n + 16, p.u.cols) < 1 << 28;  // it counts in 32 bits
  const Way way =
      choose_way(context, "svd", {{Way::provider, lapack_fits, lapack_is_faster, svd_lapack_available}, {Way::lane}});
  const Index bytes = (m + 5) * (larger<Index>(n, p.u.cols) + n + 1) * size_of(p.a.dtype);
  bool marked = true;
  if (way == Way::provider) {
    svd_lapack(context, p);
  } else {
    cpu::with_isa(context, count, bytes, [&]<Isa kIsa>() { marked = svd_cpu_lanes<kIsa>(context, p); });
  }
  if (m > kLargestGradedOrder) return svd_of_diagonals(context, p, false);
  if (!marked) return;
  if (way == Way::provider) mark_graded_and_diagonal(context, p);
  svd_of_diagonals(context, p, true);
  cpu::with_isa(context, count, 2 * bytes, [&]<Isa kIsa>() { svd_cpu_graded<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
template <class T>
void svd_on_gpu(Context& context, const SvdProblem& p) {
  const Index m = p.a.rows, n = p.a.cols, count = p.a.count;
  const bool bidiagonal = p.iteration.method == SHOAL_METHOD_BIDIAGONAL;
  // cuSOLVER takes one matrix at a time, and gives it the whole card. Past 2,048 a block has only plain sweeps.
  const bool cusolver_is_faster = count <= n * n / (bidiagonal ? 128 : (n <= 2048 ? 1 << 20 : 1 << 15));
  const Way way = choose_way(context, "svd",
                             {{Way::provider, !p.jacobi(), cusolver_is_faster, svd_cusolver_available},
                              {Way::lane, bidiagonal || m <= kMostLaneRows<T>},
                              {Way::team, !bidiagonal && m <= kMostTeamRows},
                              {Way::block, !bidiagonal}});
  switch (way) {
    case Way::provider: svd_cusolver(context, p); break;
    case Way::lane: bidiagonal ? svd_gpu_bidiagonal<T>(context, p) : svd_gpu_lanes<T>(context, p); break;
    case Way::team: svd_gpu_team<T>(context, p); break;
    default: svd_gpu_block<T>(context, p);
  }
  if (m > kLargestGradedOrder) return svd_of_diagonals(context, p, false);
  if (bidiagonal || way == Way::provider || way == Way::block) mark_graded_and_diagonal(context, p);
  svd_gpu_graded<T>(context, p);
}
#endif

// Graded and diagonal matrices are read again after the results of the others are written.
bool needs_copies(const Context& context, const SvdProblem& p) {
  const int m = larger(p.a.rows, p.a.cols), n = smaller(p.a.rows, p.a.cols);
  if (p.a.count == 0 || n == 0 || p.hermitian || starts_with_qr(context, m, n)) return false;
  const auto shares = [&](const Batch& x) { return x && (x.data == p.a.data || (x.indirect && p.a.indirect)); };
  return shares(p.u) || shares(p.s) || shares(p.vh);
}

void svd_of_copies(Context& context, const SvdProblem& p) {
  // A query may have no addresses to tell by, and allows for both cases.
  if (context.querying) svd(context, p);
  const Index chunk = chunk_length(context, p.a.count, Index{p.a.rows} * p.a.cols * size_of(p.a.dtype));
  const Temporary copies(context, p.a.dtype, chunk, p.a.rows, p.a.cols);
  in_chunks(p.a.count, chunk, [&](Index first, Index length) {
    SvdProblem part = p.slice(first, length);
    copy(context, part.a, copies.slice(0, length));
    part.a = copies.slice(0, length);
    svd(context, part);
  });
}

SvdProblem read_problem(const Operand& a, const Operand& u, const Operand& s, const Operand& vh, std::int32_t* info,
                        const shoal_svd_options& options) {
  const bool hermitian = options.hermitian != 0, sort = options.unsorted == 0;
  hermitian ? a.expect_square() : a.expect_floating();
  const int m = a.rows, n = a.cols, most = smaller(m, n), k = smaller(s.rows, most);
  s.expect(real_dtype(a.dtype), k);
  u.expect(a.dtype, m, k == most && u.cols == m ? m : k);
  vh.expect(a.dtype, k == most && vh.rows == n ? n : k, n);
  if (!sort && k != most) fail(SHOAL_INVALID_VALUE, "the leading singular values need them sorted");
  const Iteration iteration =
      read_iteration({options.method, options.tol, options.max_sweeps}, SHOAL_METHOD_BIDIAGONAL, !sort);
  return {a, u, s, vh, info, iteration, sort, hermitian};
}

}  // namespace

void svd(Context& context, const SvdProblem& p) {
  if (p.a.count == 0 || p.a.rows == 0 || p.a.cols == 0) {
    fill(context, p.u, 0, 1), fill(context, p.vh, 0, 1), fill(context, p.excess, 1, 1);
    return clear_info(context, p.info, p.a.count);
  }
  if (p.hermitian) return svd_through_eigh(context, p);
  if (p.a.rows < p.a.cols) return svd(context, p.transposed());
  if (starts_with_qr(context, p.a.rows, p.a.cols)) return svd_through_qr(context, p);
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return with_type(p.a.dtype, [&]<class T>() { svd_on_gpu<T>(context, p); });
#endif
  svd_on_cpu(context, p);
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_svd(shoal_context* context, const shoal_batch* a, const shoal_batch* u, const shoal_batch* s,
                       const shoal_batch* vh, int32_t* info, const shoal_svd_options* options) {
  return call(
      "svd", context, {input("a", a), optional(output("u", u)), output("s", s), optional(output("vh", vh))}, info,
      [&](Context& c, const Operand& in, const Operand& left, const Operand& values, const Operand& right) {
        const shoal_svd_options given = read_options(options);
        SvdProblem p = read_problem(in, left, values, right, info, given);
        if (!widens(given.precision, p.a.dtype)) return needs_copies(c, p) ? svd_of_copies(c, p) : svd(c, p);
        in_double_precision(c, {p.a}, {p.u, p.s, p.vh}, info, [&](std::span<const Batch> x, std::int32_t* part) {
          p.a = x[0], p.u = x[1], p.s = x[2], p.vh = x[3], p.info = part;
          svd(c, p);
        });
      });
}
