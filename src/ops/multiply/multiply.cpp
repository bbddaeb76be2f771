#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

void multiply_lanes(Context& context, const Product& p) {
  cpu::with_isa(context, p.c.count, p.a.bytes_each() + p.b.bytes_each() + p.c.bytes_each(),
                [&]<Isa kIsa>() { multiply_cpu_lanes<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
bool entries_fit(Context& /*context*/, const Product& p) { return Index{p.c.rows} * p.c.cols <= kMostProductEntries; }
#endif

constexpr Method<Product> kMethods[] = {
    {"blas", on_cpu, blas_fits, blas_is_faster, multiply_blas},
    {"lanes", on_cpu, any_size, always, multiply_lanes},
#if SHOAL_HAS_GPU
    {"entries", on_gpu, entries_fit, entries_are_faster, multiply_entries},
    {"warp", on_gpu, any_size, warp_is_faster, multiply_warp},
    {"team", on_gpu, any_size, team_is_faster, multiply_team},
    {"block", on_gpu, any_size, always, multiply_block},
#endif
};
const MethodTable kTable("multiply", kMethods);

}  // namespace

void multiply(Context& context, const Batch& a, const Batch& b, const Batch& c, double alpha, double beta) {
  if (c.count == 0 || c.rows == 0 || c.cols == 0) return;
  kTable.run(context, c.row_major() ? Product{a, b, c, alpha, beta}
                                    : Product{b.transposed(), a.transposed(), c.transposed(), alpha, beta});
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_testing_multiply(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                    const shoal_batch* c, int32_t* info, double alpha, double beta) {
  return call("multiply", context, {input("a", a), input("b", b), output("c", c)}, info,
              [&](Context& at, const Operand& left, const Operand& right, const Operand& product) {
                left.expect_floating();
                right.expect(left.dtype, left.cols, right.cols);
                product.expect(left.dtype, left.rows, right.cols);
                multiply(at, left, right, product, alpha, beta);
              });
}
