#include "shoal/multiply.h"

#include <utility>

#include "core/call.hpp"
#include "core/method.hpp"
#include "cpu/isa.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

// Its work space holds a block of B and all of M. The factors of an empty sum have no address to start from.
bool rows_fit(Context& /*context*/, const Product& p) {
  return p.depth() > 0 && p.b.cols <= 4096 && (!p.middle || p.depth() <= 4096);
}

void multiply_rows(Context& context, const Product& p) {
  // Its registers run along a row, so one matrix fills them as well as many.
  cpu::with_isa(context, INT32_MAX, 0, [&]<Isa kIsa>() { multiply_cpu_rows<kIsa>(context, folded(p)); });
}

void multiply_lanes(Context& context, const Product& p) {
  cpu::with_isa(context, p.c.count, p.a.bytes_each() + p.b.bytes_each() + p.c.bytes_each(),
                [&]<Isa kIsa>() { multiply_cpu_lanes<kIsa>(context, p); });
}

#if SHOAL_HAS_GPU
bool fragments_fit(Context& /*context*/, const Product& p) {
  return fragment_order(p) <= largest_order(kFragmentBuckets, p.c.dtype);
}
bool entries_fit(Context& /*context*/, const Product& p) { return Index{p.c.rows} * p.c.cols <= kMostProductEntries; }
#endif

using Row = Method<Product>;
constexpr Row kByTerms = {"terms", anywhere, terms_can_be_cut, terms_are_faster, multiply_by_terms};
constexpr Row kByRows = {"rows", on_cpu, rows_fit, rows_are_faster, multiply_rows};
constexpr Row kByBlas = {"blas", on_cpu, blas_fits, blas_is_faster, multiply_blas};
#if SHOAL_HAS_GPU
constexpr Row kFragments = {"fragments", on_gpu, fragments_fit, fragments_are_faster, multiply_fragments};
constexpr Row kStaged = {"staged", on_gpu, staged_fits, staged_is_faster, multiply_staged};
#endif

constexpr Row kMethods[] = {
#if SHOAL_HAS_GPU
    kFragments,
    {"packets", on_gpu, packets_fit, packets_are_faster, multiply_packets},
    kStaged,
#endif
    kByTerms,
    kByRows,
    kByBlas,
    {"lanes", on_cpu, any_size, always, multiply_lanes},
#if SHOAL_HAS_GPU
    {"strips", on_gpu, rows_can_be_cut, strips_are_faster, multiply_by_strips},
    {"cublas", on_gpu, cublas_fits, cublas_is_faster, multiply_cublas},
    {"entries", on_gpu, entries_fit, entries_are_faster, multiply_entries},
    {"warp", on_gpu, any_size, warp_is_faster, multiply_warp},
    {"team", on_gpu, any_size, team_is_faster, multiply_team},
    {"block", on_gpu, any_size, always, multiply_block},
#endif
};

constexpr Row kHermitianMethods[] = {
#if SHOAL_HAS_GPU
    kFragments, kStaged,
#endif
    kByTerms,   kByRows, kByBlas, {"composite", anywhere, any_size, always, multiply_then_mirror},
};

const MethodTable kTable("multiply", kMethods), kHermitianTable("hermitian_product", kHermitianMethods);

// Takes what the methods do not: a result in the place of an operand, and factors that are not real.
void run_entry(Context& context, Product p, std::int32_t* info, Complex<double> alpha = 1, Complex<double> beta = 0) {
  if (info != nullptr) clear_info(context, info, p.c.count);
  p.may_load_cublas = true;
  const auto is_c = [&](const Batch& x) { return x.data != nullptr && x.data == p.c.data; };
  if (alpha.im == 0 && beta.im == 0 && !is_c(p.a) && !is_c(p.b) && !is_c(p.weights) && !is_c(p.middle)) {
    p.alpha = alpha.re, p.beta = beta.re;
    return run_product(context, p);
  }
  with_temporaries(context, p.c.count, {room_like(p.c)}, [&](Chunk part, const Batch& results) {
    Product some = part(p);
    some.c = results;
    run_product(context, some);
    add_parts(context, results, 1, part(p.c), alpha, beta);
  });
}

}  // namespace

void run_product(Context& context, Product p) {
  if (p.c.count == 0 || p.c.rows == 0 || p.c.cols == 0) return;
  if (p.hermitian) {
    if (!p.c.row_major()) p.c = p.c.adjoint();
    return kHermitianTable.run(context, p);
  }
  if (!p.c.row_major()) p.a = std::exchange(p.b, p.a.transposed()).transposed(), p.c = p.c.transposed();
  kTable.run(context, context.on_gpu() ? folded_if_faster(p) : p);
}

Product folded(const Product& p) {
  if (p.hermitian || !is_shared(p.b)) return p;
  const std::optional<Batch> a = stacked(p.a), c = stacked(p.c);
  return a && c && c->row_major() ? Product{*a, p.b.slice(0, 1), *c, p.alpha, p.beta} : p;
}

void multiply(Context& context, const Batch& a, const Batch& b, const Batch& c, double alpha, double beta) {
  run_product(context, {a, b, c, alpha, beta});
}

}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_matmul(shoal_context* context, const shoal_batch* a, const shoal_batch* b, const shoal_batch* c,
                          int32_t* info, const shoal_matmul_options* options) {
  const auto body = [&](Context& at, const Operand& left, const Operand& right, const Operand& product) {
    const shoal_matmul_options o = read_options(options);
    left.expect_floating();
    right.expect(left.dtype, right.rows, right.cols);
    const Batch x = o.adjoint_a != 0 ? left.adjoint() : Batch(left),
                y = o.adjoint_b != 0 ? right.adjoint() : Batch(right);
    if (y.rows != x.cols)
      fail(SHOAL_INVALID_VALUE, "b must have %d %s, as a has %s, got %d x %d", x.cols,
           o.adjoint_b != 0 ? "columns" : "rows", o.adjoint_a != 0 ? "rows" : "columns", right.rows, right.cols);
    product.expect(left.dtype, x.rows, y.cols);
    if (o.scaled == 0) return run_entry(at, {x, y, product}, info);
    if (!is_complex(left.dtype) && (o.alpha_imaginary != 0 || o.beta_imaginary != 0))
      fail(SHOAL_INVALID_VALUE, "alpha and beta must be real for %s, got imaginary parts %g and %g",
           name_of(left.dtype), o.alpha_imaginary, o.beta_imaginary);
    run_entry(at, {x, y, product}, info, {o.alpha, o.alpha_imaginary}, {o.beta, o.beta_imaginary});
  };
  return call("matmul", context, {input("a", a), input("b", b), output("c", c)}, info, body, InfoIs::optional);
}

shoal_status shoal_gram(shoal_context* context, const shoal_batch* a, const shoal_batch* weights, const shoal_batch* g,
                        int32_t* info, const shoal_gram_options* options) {
  const auto body = [&](Context& at, const Operand& x, const Operand& w, const Operand& product) {
    read_options(options);
    x.expect_floating();
    w.expect(real_dtype(x.dtype), x.rows);
    product.expect(x.dtype, x.cols, x.cols);
    run_entry(at, {.a = x.adjoint(), .b = x, .c = product, .hermitian = true, .weights = w}, info);
  };
  return call("gram", context, {input("a", a), optional(input("weights", weights)), output("g", g)}, info, body,
              InfoIs::optional);
}

shoal_status shoal_congruence(shoal_context* context, const shoal_batch* a, const shoal_batch* b, const shoal_batch* c,
                              int32_t* info, const shoal_congruence_options* options) {
  const auto body = [&](Context& at, const Operand& x, const Operand& middle, const Operand& product) {
    read_options(options);
    x.expect_floating();
    middle.expect(x.dtype, x.cols, x.cols);
    product.expect(x.dtype, x.rows, x.rows);
    run_entry(at, {.a = x, .b = x.adjoint(), .c = product, .hermitian = true, .middle = middle}, info);
  };
  return call("congruence", context, {input("a", a), input("b", b), output("c", c)}, info, body, InfoIs::optional);
}
