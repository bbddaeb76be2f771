// The pseudo-inverse: X = V diag(1 / s) U^H over the singular values above the cut-off.
#include "ops/common/crew.hpp"
#include "ops/common/cutoff.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/precision.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/svd/svd.hpp"
#include "shoal/svd.h"

namespace shoal::impl {
namespace {

// Divides the rows of Vh, and marks the matrices that are not done with that. A row that overflows shows in X.
template <class T>
struct DivideRows {
  using R = Real<T>;
  Batch s, vh, excess, rconds;
  double rcond;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    const Matrix<R> values = s.matrix<R>(m);
    const R cutoff = (rconds ? smaller(*rconds.pointer<R>(m), R(1)) : R(rcond)) * values(0, 0);
    return [this, m, values, cutoff, x = vh.matrix<T>(m)](int k, int col) {
      const R factor = values(k, 0) <= cutoff ? 0 : 1 / values(k, 0);
      if (factor == R(kInfinity<R>) || (k == 0 && col == 0 && has_excess<R>(s, excess, m))) info[m] = kAgain;
      x(k, col) = x(k, col) * factor;
    };
  }
};

template <class R>
struct FlagBadCutoffs {
  Batch rconds;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      if (!(*rconds.pointer<R>(m) >= 0)) info[m] = SHOAL_INFO_NOT_FINITE;
    };
  }
};

template <class T>
void pinv(Context& context, const Batch& a, const Batch& rconds, const Batch& x, std::int32_t* info,
          const shoal_pinv_options& options) {
  const double rcond = read_cutoff(options.rcond, larger(a.rows, a.cols) * epsilon_of(a.dtype), a);
  with_reduced_svd(context, a, options.hermitian != 0, info, [&](Chunk part, const SvdProblem& f) {
    for_each_element(context, f.vh, DivideRows<T>{f.s, f.vh, f.excess, part(rconds), rcond, f.info});
    multiply(context, f.vh.adjoint(), f.u.adjoint(), part(x));
    restore_excess(context, f.excess, f.info, part(x), true);
  });
  if (!rconds) return;
  for_each_element(context, rconds, FlagBadCutoffs<Real<T>>{rconds, info});
  invalidate(context, x, info);
}

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_pinv(shoal_context* context, const shoal_batch* a, const shoal_batch* rcond, const shoal_batch* x,
                        int32_t* info, const shoal_pinv_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& rconds, const Operand& inverses) {
    const shoal_pinv_options given = read_options(options);
    given.hermitian != 0 ? matrices.expect_square() : matrices.expect_floating();
    rconds.expect(real_dtype(matrices.dtype), 1);
    inverses.expect(matrices.dtype, matrices.cols, matrices.rows);
    if (std::isnan(given.rcond)) fail(SHOAL_INVALID_VALUE, "rcond must be a number, got nan");
    const auto compute = [&](std::span<const Batch> all, std::int32_t* codes) {
      with_type(all[0].dtype, [&]<class T>() { pinv<T>(c, all[0], all[1], all[2], codes, given); });
    };
    if (!widens(given.precision, matrices.dtype))
      return compute(std::array<Batch, 3>{matrices, rconds, inverses}, info);
    in_double_precision(c, {matrices, rconds}, {inverses}, info, compute);
  };
  return call("pinv", context, {input("a", a), optional(input("rcond", rcond)), output("x", x)}, info, body);
}
