// What the GPU's methods for large matrices share: copies, the checks for info, and forming Q.
#include "core/overlap.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/qr/methods.hpp"

namespace shoal::impl {
namespace {

// Calls step(chunk, factors, tau), with scratch for reflectors of the shape of `a`.
template <class Step>
void with_reflectors(Context& context, const Batch& a, Step step) {
  with_temporaries(context, a.count, {room_by_columns(a), {a.dtype, smaller(a.rows, a.cols)}}, step);
}

}  // namespace

void qr_with_checks(Context& context, const QrProblem& p, void (*factor)(Context&, const Batch&, const Batch&)) {
  const auto pack = [&](const Batch& a, const Batch& factors, const Batch& tau, std::int32_t* info) {
    clear_info(context, info, a.count);
    flag_non_finite(context, a, Part::all, info, SHOAL_INFO_NOT_FINITE);
    if (!same_elements(a, factors)) copy(context, a, factors);
    factor(context, factors, tau);
    flag_non_finite(context, factors, Part::upper, info, SHOAL_INFO_OVERFLOW);
    invalidate(context, factors, info), invalidate(context, tau, info);
  };
  if (p.factors) return pack(p.a, p.factors, p.tau, p.info);
  with_reflectors(context, p.a, [&](Chunk part, const Batch& factors, const Batch& tau) {
    pack(part(p.a), factors, tau, part(p.info));
    copy(context, factors, part(p.r), Part::upper, true);
    invalidate(context, part(p.r), part(p.info));
    if (!p.q) return;
    reflect(context, {factors, tau, {}, part(p.q), nullptr, false, false});
    invalidate(context, part(p.q), part(p.info));
  });
}

void reflect_with_checks(Context& context, const Reflection& p, void (*multiply)(Context&, const Reflection&)) {
  if (!p.checked) return multiply(context, p);
  check_reflectors(context, p.factors, p.tau, p.info);
  flag_non_finite(context, p.c, Part::all, p.info, SHOAL_INFO_NOT_FINITE);
  if (p.result.data == p.factors.data || p.result.data == p.tau.data) {
    // One block would overwrite what another has yet to read.
    with_reflectors(context, p.factors, [&](Chunk part, const Batch& factors, const Batch& tau) {
      copy(context, part(p.factors), factors), copy(context, part(p.tau), tau);
      multiply(context, {factors, tau, part(p.c), part(p.result), nullptr, p.adjoint, false});
    });
  } else {
    multiply(context, {p.factors, p.tau, p.c, p.result, nullptr, p.adjoint, false});
  }
  if (p.c) flag_non_finite(context, p.result, Part::all, p.info, SHOAL_INFO_OVERFLOW);
  invalidate(context, p.result, p.info);
}

}  // namespace shoal::impl
