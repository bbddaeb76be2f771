// The table of pivoted QR's methods, and the C entry points.
#include "shoal/pivoted_qr.h"

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/pivoted_qr/tuning.hpp"

namespace shoal::impl {
namespace {

// The lanes count columns in the matrix's real type, and LAPACK its work space in 32 bits.
constexpr int kMostColumns = 1 << 24;

void pivoted_lanes(Context& context, const PivotedQr& p) {
  const Index bytes = (p.a.rows + 4) * (Index{p.a.cols} + p.q_cols()) * size_of(p.a.dtype);
  cpu::with_isa(context, p.a.count, bytes, [&]<Isa kIsa>() { pivoted_cpu_lanes<kIsa>(context, p); });
}

constexpr Method<PivotedQr> kMethods[] = {
    {"triangle_first", anywhere, triangle_first_fits, triangle_first_is_faster, pivoted_triangle_first},
    {"lapack", on_cpu, pivoted_lapack_loads, pivoted_lapack_is_faster, pivoted_lapack},
    {"lanes", on_cpu, any_size, always, pivoted_lanes},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, fits_a_bucket<kPivotedThreadBuckets>, always, pivoted_thread},
    {"team", on_gpu, pivoted_team_fits, always, pivoted_team},
    {"block", on_gpu, any_size, always, pivoted_block},
#endif
};
const MethodTable kTable("pivoted_qr", kMethods);

void expect_matrices(const Operand& a, const Operand& permutation) {
  a.expect_floating();
  if (a.cols > kMostColumns) fail(SHOAL_INVALID_VALUE, "a must have at most 2^24 columns, got %d", a.cols);
  permutation.expect(SHOAL_INT32, a.cols);
}

}  // namespace

void pivoted_qr(Context& context, const PivotedQr& p) {
  if (p.a.count != 0 && p.steps() != 0) return kTable.run(context, p);
  fill(context, p.q, 0, 1), keep_order(context, p.permutation), clear_info(context, p.info, p.a.count);
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_pivoted_qr(shoal_context* context, const shoal_batch* a, const shoal_batch* q, const shoal_batch* r,
                              const shoal_batch* permutation, int32_t* info, const shoal_pivoted_qr_options* options) {
  return call(
      "pivoted_qr", context,
      {input("a", a), optional(output("q", q)), output("r", r), output("permutation", permutation)}, info,
      [&](Context& c, const Operand& from, const Operand& unitary, const Operand& triangle, const Operand& order) {
        const bool from_one = read_options(options).from_one != 0;
        expect_matrices(from, order);
        const int k = triangle.rows == from.rows ? from.rows : smaller(from.rows, from.cols);
        triangle.expect(from.dtype, k, from.cols), unitary.expect(from.dtype, from.rows, k);
        pivoted_qr(c, {from, {}, {}, unitary, triangle, order, info});
        if (from_one) count_from_one(c, order);
      });
}

shoal_status shoal_geqp3(shoal_context* context, const shoal_batch* a, const shoal_batch* factors,
                         const shoal_batch* tau, const shoal_batch* permutation, int32_t* info,
                         const shoal_pivoted_qr_options* options) {
  return call(
      "geqp3", context,
      {input("a", a), output("factors", factors), output("tau", tau), output("permutation", permutation)}, info,
      [&](Context& c, const Operand& from, const Operand& packed, const Operand& scalars, const Operand& order) {
        const bool from_one = read_options(options).from_one != 0;
        expect_matrices(from, order);
        packed.expect(from.dtype, from.rows, from.cols), scalars.expect(from.dtype, smaller(from.rows, from.cols));
        pivoted_qr(c, {from, packed, scalars, {}, {}, order, info});
        if (from_one) count_from_one(c, order);
      });
}
