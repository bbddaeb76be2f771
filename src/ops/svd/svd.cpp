// The table of svd's methods, and the C entry point.
#include "ops/svd/svd.hpp"

#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/precision.hpp"
#include "ops/qr/qr.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/tuning.hpp"
#include "providers/cusolver.hpp"
#include "shoal/svd.h"

namespace shoal::impl {
namespace {

bool is_hermitian(Context& /*context*/, const SvdProblem& p) { return p.hermitian; }
bool is_tall(Context& /*context*/, const SvdProblem& p) { return p.a.rows > p.a.cols; }
bool qr_pays(Context& context, const SvdProblem& p) {
  return context.on_gpu() ? gpu_starts_with_qr(context, p) : cpu_starts_with_qr(p.a.rows, p.a.cols);
}
bool tree_pays(Context& context, const SvdProblem& p) { return qr_splits_rows(context, p.a); }

// What the other methods take, by Jacobi's method or by bidiagonal QR.
bool allows_jacobi(Context& c, const SvdProblem& p) { return !p.hermitian && !qr_pays(c, p) && !p.bidiagonal(); }
bool allows_bidiagonal(Context& c, const SvdProblem& p) { return !p.hermitian && !qr_pays(c, p) && !p.jacobi(); }

Index lane_bytes(const SvdProblem& p) {
  return (Index{p.a.rows} + 5) * (Index{larger(p.a.cols, p.u.cols)} + p.a.cols + 1) * size_of(p.a.dtype);
}

// What a method has done about graded and diagonal matrices.
enum class Marks { unknown, set, none_needed };

// Solves those again.
void review(Context& context, const SvdProblem& p, Marks marks) {
  if (p.a.rows > kLargestGradedOrder) return svd_of_diagonals(context, p, false);
  if (marks == Marks::none_needed) return;
  if (marks == Marks::unknown) mark_graded_and_diagonal(context, p);
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return svd_gpu_graded(context, p);
#endif
  svd_of_diagonals(context, p, true);
  cpu::with_isa(context, p.a.count, 2 * lane_bytes(p), [&]<Isa kIsa>() { svd_cpu_graded<kIsa>(context, p); });
}

template <auto kSolve, Marks kMarks = Marks::unknown>
void reviewed(Context& context, const SvdProblem& p) {
  kSolve(context, p);
  review(context, p, kMarks);
}

template <bool kJacobi>
void svd_lanes(Context& context, const SvdProblem& p) {
  cpu::with_isa(context, p.a.count, lane_bytes(p), [&]<Isa kIsa>() {
    review(context, p, svd_cpu_lanes<kIsa>(context, p, kJacobi) ? Marks::set : Marks::none_needed);
  });
}

bool lapack_fits(Context& c, const SvdProblem& p) { return allows_bidiagonal(c, p) && svd_lapack_fits(c, p); }

#if SHOAL_HAS_GPU
bool cusolver_fits(Context& c, const SvdProblem& p) {
  return allows_bidiagonal(c, p) && cusolver::has(c, cusolver::Routine::gesvd);
}
bool polar_fits(Context& c, const SvdProblem& p) {
  return allows_bidiagonal(c, p) && !p.bidiagonal() && p.u.cols <= p.a.cols;
}
bool thread_qr_fits(Context& c, const SvdProblem& p) {
  return p.u || p.vh ? fits_a_bucket<kSvdThreadQrBuckets>(c, p) : fits_a_bucket<kSvdThreadValuesBuckets>(c, p);
}
bool asks_for_bidiagonal(Context& /*context*/, const SvdProblem& p) { return p.bidiagonal(); }
template <auto kFits>
bool bidiagonal_fits(Context& c, const SvdProblem& p) {
  return allows_bidiagonal(c, p) && kFits(c, p);
}
template <const auto& kBuckets>
bool jacobi_fits(Context& c, const SvdProblem& p) {
  return allows_jacobi(c, p) && fits_a_bucket<kBuckets>(c, p);
}
#endif

constexpr Method<SvdProblem> kMethods[] = {
    {"eigh", anywhere, is_hermitian, always, svd_through_eigh},
    {"tree", anywhere, svd_tree_fits, tree_pays, svd_through_tree},
    {"qr", anywhere, is_tall, qr_pays, svd_through_qr},
    {"lapack", on_cpu, lapack_fits, lapack_is_faster, reviewed<svd_lapack>},
    {"jacobi_lanes", on_cpu, allows_jacobi, jacobi_lanes_are_faster, svd_lanes<true>},
    {"lanes", on_cpu, allows_bidiagonal, always, svd_lanes<false>},
#if SHOAL_HAS_GPU
    {"thread_qr", on_gpu, bidiagonal_fits<thread_qr_fits>, thread_qr_is_faster, reviewed<svd_thread_qr, Marks::set>},
    {"rows", on_gpu, bidiagonal_fits<svd_rows_fit>, rows_are_faster, reviewed<svd_rows, Marks::set>},
    {"thread", on_gpu, jacobi_fits<kSvdThreadBuckets>, always, reviewed<svd_thread, Marks::set>},
    {"team", on_gpu, jacobi_fits<kSvdTeamBuckets>, always, reviewed<svd_team, Marks::set>},
    {"merges", on_gpu, bidiagonal_fits<svd_merges_fit>, always, reviewed<svd_merges, Marks::set>},
    {"polar", on_gpu, polar_fits, polar_is_faster, reviewed<svd_through_polar>},
    {"cusolver", on_gpu, cusolver_fits, cusolver_is_faster, reviewed<svd_cusolver>},
    {"bidiagonal", on_gpu, allows_bidiagonal, asks_for_bidiagonal, reviewed<svd_bidiagonal>},
    {"block", on_gpu, allows_jacobi, always, reviewed<svd_block, Marks::set>},
#endif
};
const MethodTable kTable("svd", kMethods);

// Graded and diagonal matrices are read again after the results of the others are written.
bool needs_copies(Context& context, const SvdProblem& p) {
  if (p.a.count == 0 || p.a.rows == 0 || p.a.cols == 0 || p.hermitian) return false;
  if (qr_pays(context, p.a.rows < p.a.cols ? p.transposed() : p)) return false;
  const auto shares = [&](const Batch& x) { return x && (x.data == p.a.data || (x.indirect && p.a.indirect)); };
  return shares(p.u) || shares(p.s) || shares(p.vh);
}

void svd_of_copies(Context& context, const SvdProblem& p) {
  // A query may have no addresses to tell by, and allows for both cases.
  if (context.querying) svd(context, p);
  with_temporaries(context, p.a.count, {{p.a.dtype, p.a.rows, p.a.cols}}, [&](Chunk chunk, const Batch& copies) {
    SvdProblem part = chunk(p);
    copy(context, part.a, copies);
    part.a = copies;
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
  kTable.run(context, p.a.rows < p.a.cols ? p.transposed() : p);
}

bool svd_prefers_lapack(Context& context, const Batch& a) { return lapack_is_faster(context, {a, a, {}, a, nullptr}); }

bool polar_factor_is_faster(const Batch& a) { return suits_products(a); }

void rotations_of_three(Context& context, const SvdProblem& p, const Batch& r, std::int32_t* marks) {
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return rotations_thread(context, p, r, marks), review(context, p, Marks::set);
#endif
  cpu::with_isa(context, p.a.count, 0, [&]<Isa kIsa>() {
    review(context, p, rotations_cpu_lanes<kIsa>(context, p, r, marks) ? Marks::set : Marks::none_needed);
  });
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
