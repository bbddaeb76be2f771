#include "cpu/isa.hpp"
#include "ops/multiply/ways.hpp"

namespace shoal::impl {

void multiply(Context& context, const Batch& a, const Batch& b, const Batch& c, double alpha, double beta) {
  if (c.count == 0 || c.rows == 0 || c.cols == 0) return;
  const Product p = c.row_major() ? Product{a, b, c, alpha, beta}
                                  : Product{b.transposed(), a.transposed(), c.transposed(), alpha, beta};
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return with_type(c.dtype, [&]<class T>() { multiply_gpu<T>(context, p); });
#endif
  // Lanes pay for transposing the operands, which a call of BLAS undercuts from about 20 x 20 x 20 on (Zen 5).
  const Index m = c.rows, n = c.cols, k = a.cols;
  const bool large = double(m) * double(n) * double(k) >= 8000 && context.forced_way != Way::lane;
  if (large && multiply_blas_available(context)) return multiply_blas(context, p);
  cpu::with_isa(context, c.count, (m * k + k * n + m * n) * size_of(c.dtype),
                [&]<Isa kIsa>() { multiply_cpu_lanes<kIsa>(context, p); });
}

}  // namespace shoal::impl
