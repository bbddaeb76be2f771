// Pivoted QR from other operations.
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/pivoted_qr/methods.hpp"
#include "ops/qr/qr.hpp"

namespace shoal::impl {
namespace {

struct KeepOrder {
  Batch permutation;
  SHOAL_INLINE auto operator()(Index m) const {
    return [order = permutation.matrix<std::int32_t>(m)](int j, int /*col*/) { order(j, 0) = j; };
  }
};

struct CountFromOne {
  Batch permutation;
  SHOAL_INLINE auto operator()(Index m) const {
    return [order = permutation.matrix<std::int32_t>(m)](int j, int /*col*/) { ++order(j, 0); };
  }
};

}  // namespace

void count_from_one(Context& context, const Batch& permutation) {
  for_each_element(context, permutation, CountFromOne{permutation});
}

void keep_order(Context& context, const Batch& permutation) {
  for_each_element(context, permutation, KeepOrder{permutation});
}

void through_factors(Context& context, const PivotedQr& whole, void (*factor)(Context&, const PivotedQr&)) {
  const auto step = [&](Chunk part, const Batch& factors, const Batch& tau, const Batch& ignored) {
    const PivotedQr p = part(whole);
    copy(context, p.a, factors);
    factor(context, {factors, factors, tau, {}, {}, p.permutation, p.info});
    copy(context, factors, p.factors), copy(context, tau, p.tau);
    if (p.r) copy(context, factors.block(0, 0, p.r.rows, p.r.cols), p.r, Part::upper, true);
    if (p.q) householder_product(context, factors, tau, p.q, ignored.elements());
    for (const Batch* output : {&p.factors, &p.tau, &p.q, &p.r}) invalidate(context, *output, p.info);
  };
  with_temporaries(context, whole.a.count, {room_by_columns(whole.a), Room{whole.a.dtype, whole.steps()}, kOneInteger},
                   step);
}

bool triangle_first_fits(Context& /*context*/, const PivotedQr& p) {
  return p.a.rows > p.a.cols && p.r && p.r.rows == p.a.cols;
}

// A = Q1 R1 and R1 P = Q2 R give A P = (Q1 Q2) R. The columns of R1 have the lengths and angles of A's.
void pivoted_triangle_first(Context& context, const PivotedQr& whole) {
  const Room square = {whole.a.dtype, whole.a.cols, whole.a.cols};
  const auto step = [&](Chunk part, const Batch& q1, const Batch& r1, const Batch& q2, const Batch& first_info) {
    const PivotedQr p = part(whole);
    qr(context, p.a, q1, r1, first_info.elements());
    pivoted_qr(context, {r1, {}, {}, q2, p.r, p.permutation, p.info});
    merge_info(context, first_info, p.info);
    if (p.q) multiply(context, q1, q2, p.q);
  };
  with_temporaries(context, whole.a.count,
                   {whole.q ? room_like(whole.q) : Room{}, square, whole.q ? square : Room{}, kOneInteger}, step);
}

}  // namespace shoal::impl
