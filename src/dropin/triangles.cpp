// The routines on one triangle: Cholesky's and Bunch and Kaufman's factorizations, and triangular solves.
#include "operations.hpp"
#include "shoal/cholesky.h"
#include "shoal/ldl.h"
#include "shoal/solve_triangular.h"
#include "tuning.hpp"

namespace shoal::dropin {
namespace {

bool factor_takes(const Call& c) { return c.lda >= c.n && c.info != nullptr; }
bool solve_takes(const Call& c) { return factor_takes(c) && c.ldb >= c.n; }

template <Layout kLayout>
void potrf(Session& session, const Call& c) {
  const shoal_batch a = (c.*kLayout)(c.a, c.n, c.n, c.lda);
  const shoal_cholesky_options options = {
      .struct_size = sizeof options, .upper = c.uplo == kUpper, .keep_other_triangle = 1};
  check(shoal_cholesky(session.context(), &a, &a, c.info, &options));
  // No leading minor of a matrix with NaN or Inf has been factored.
  replace_negative_info(session.queue(), c.info, c.batch, 1);
}

template <Layout kLayout>
void potrs(Session& session, const Call& c) {
  const shoal_batch factor = (c.*kLayout)(c.a, c.n, c.n, c.lda), b = (c.*kLayout)(c.b, c.n, c.nrhs, c.ldb);
  const shoal_cholesky_solve_options options = {sizeof options, c.uplo == kUpper};
  solve_columns_apart(session, b, c.info, [&](int* info) {
    check(shoal_cholesky_solve(session.context(), &factor, &b, &b, info, &options));
  });
}

// Shoal would clear the other triangle, which here must stay.
void sytrf(Session& session, const Call& c) {
  const Buffer<std::byte> memory(session, c.n * c.n * impl::size_of(c.dtype));
  const shoal_batch a = c.packed(c.a, c.n, c.n, c.lda), factors = c.packed(memory.get(), c.n, c.n, c.n),
                    pivots = c.vectors(c.pivots, SHOAL_INT32, c.n);
  const shoal_ldl_options options = {.struct_size = sizeof options, .hermitian = 0, .upper = c.uplo == kUpper};
  check(shoal_ldl_factor(session.context(), &a, &factors, &pivots, c.info, &options));
  copy_triangle(session.queue(), factors, a, c.uplo == kUpper, c.info);
}

Size order_of_triangle(const Call& c) { return c.side == kLeft ? c.m : c.n; }

std::complex<double> alpha_on_host(const Call& c) {
  const auto part = [&](int k) {
    return c.real_dtype() == SHOAL_FLOAT32 ? static_cast<float*>(c.alpha)[k] : static_cast<double*>(c.alpha)[k];
  };
  return {part(0), c.is_complex() ? part(1) : 0};
}

void trsm_batched(Session& session, const Call& c) {
  const Size order = order_of_triangle(c);
  const shoal_batch a = c.behind_pointers(c.a, order, order, c.lda), b = c.behind_pointers(c.b, c.m, c.n, c.ldb);
  const shoal_solve_triangular_options options = {sizeof options,        c.uplo == kUpper,    c.side == kRight,
                                                  c.trans == kTranspose, c.trans == kAdjoint, c.diag == kUnit};
  solve_columns_apart(session, c.side == kLeft ? b : transposed(b), nullptr,
                      [&](int* info) { check(shoal_solve_triangular(session.context(), &a, &b, &b, info, &options)); });
  // Afterwards, so that an alpha of 0 gives zeros whatever the solve made of A.
  if (session.has_scalars_on_device()) return scale(session.queue(), b, 0, c.alpha);
  if (alpha_on_host(c) != 1.0) scale(session.queue(), b, alpha_on_host(c), nullptr);
}

}  // namespace

const Operation kPotrf = {factor_takes, potrf_is_faster, potrf<&Call::packed>};
const Operation kPotrfBatched = {factor_takes, potrf_batched_is_faster, potrf<&Call::behind_pointers>};
const Operation kPotrs = {solve_takes, potrs_is_faster, potrs<&Call::packed>};
const Operation kPotrsBatched = {solve_takes, potrs_batched_is_faster, potrs<&Call::behind_pointers>};
const Operation kSytrf = {[](const Call& c) { return factor_takes(c) && c.pivots != nullptr; }, sytrf_is_faster, sytrf};
const Operation kTrsmBatched = {
    [](const Call& c) { return c.lda >= order_of_triangle(c) && c.ldb >= c.m && c.alpha != nullptr && c.a != nullptr; },
    trsm_batched_is_faster, trsm_batched};

}  // namespace shoal::dropin
