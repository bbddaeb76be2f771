// Householder's QR factorization, and least squares by it. An info speaks only of the arguments, except in gels.
#include "shoal/qr.h"

#include "operations.hpp"
#include "shoal/solve_triangular.h"
#include "tuning.hpp"

namespace shoal::dropin {
namespace {

void geqrf(Session& session, const Call& c) {
  const shoal_batch a = c.packed(c.a, c.m, c.n, c.lda), tau = c.vectors(c.tau, c.dtype, c.steps());
  check(shoal_geqrf(session.context(), &a, &a, &tau, c.info, nullptr));
  clear_info(session.queue(), c.info);
}

void geqrf_batched(Session& session, const Call& c) {
  const shoal_batch a = c.behind_pointers(c.a, c.m, c.n, c.lda),
                    tau = c.behind_pointers(c.tau, c.steps(), 1, c.steps());
  const Buffer<int> info(session, c.batch);
  check(shoal_geqrf(session.context(), &a, &a, &tau, info.get(), nullptr));
  *c.host_info = 0;
}

void orgqr(Session& session, const Call& c) {
  const shoal_batch q = c.packed(c.a, c.m, c.n, c.lda), tau = c.vectors(c.tau, c.dtype, c.k);
  check(shoal_householder_product(session.context(), &q, &tau, &q, c.info, nullptr));
  clear_info(session.queue(), c.info);
}

Size order_of_q(const Call& c) { return c.side == kLeft ? c.m : c.n; }

bool ormqr_takes(const Call& c) {
  return c.k <= order_of_q(c) && c.lda >= order_of_q(c) && c.ldb >= c.m && c.info != nullptr &&
         c.trans != (c.is_complex() ? kTranspose : kAdjoint);
}

void ormqr(Session& session, const Call& c) {
  const shoal_batch reflectors = c.packed(c.a, order_of_q(c), c.k, c.lda), tau = c.vectors(c.tau, c.dtype, c.k),
                    b = c.packed(c.b, c.m, c.n, c.ldb);
  const shoal_ormqr_options options = {sizeof options, c.side == kRight, c.trans != kPlain};
  solve_columns_apart(session, c.side == kLeft ? b : transposed(b), c.info, [&](int* info) {
    check(shoal_ormqr(session.context(), &reflectors, &tau, &b, &b, info, &options));
  });
}

bool gels_takes(const Call& c) {
  return c.trans == kPlain && c.m >= c.n && c.lda >= c.m && c.ldb >= c.m && c.host_info != nullptr;
}

// As in LAPACK, the factors replace A, and below each solution lies the part of Q^H b whose norm is the residual's.
void gels_batched(Session& session, const Call& c) {
  const Buffer<std::byte> scalars(session, c.batch * c.n * impl::size_of(c.dtype));
  const shoal_batch a = c.behind_pointers(c.a, c.m, c.n, c.lda), r = c.behind_pointers(c.a, c.n, c.n, c.lda),
                    b = c.behind_pointers(c.b, c.m, c.nrhs, c.ldb), x = c.behind_pointers(c.b, c.n, c.nrhs, c.ldb),
                    tau = c.vectors(scalars.get(), c.dtype, c.n);
  const shoal_ormqr_options adjoint = {.struct_size = sizeof adjoint, .right = 0, .adjoint = 1};
  shoal_solve_triangular_options upper = {};
  upper.struct_size = sizeof upper, upper.upper = 1;
  solve_columns_apart(session, b, nullptr, [&](int* info) {
    check(shoal_geqrf(session.context(), &a, &a, &tau, info, nullptr));
    check(shoal_ormqr(session.context(), &a, &tau, &b, &b, info, &adjoint));
    check(shoal_solve_triangular(session.context(), &r, &x, &x, c.info != nullptr ? c.info : info, &upper));
  });
  if (c.info != nullptr) replace_negative_info(session.queue(), c.info, c.batch, 0);
  *c.host_info = 0;
}

}  // namespace

const Operation kGeqrf = {[](const Call& c) { return c.lda >= c.m && c.info != nullptr; }, geqrf_is_faster, geqrf};
const Operation kGeqrfBatched = {[](const Call& c) { return c.lda >= c.m && c.host_info != nullptr; },
                                 geqrf_batched_is_faster, geqrf_batched};
const Operation kOrgqr = {[](const Call& c) { return c.k <= c.n && c.n <= c.m && c.lda >= c.m && c.info != nullptr; },
                          orgqr_is_faster, orgqr};
const Operation kOrmqr = {ormqr_takes, ormqr_is_faster, ormqr};
const Operation kGelsBatched = {gels_takes, gels_batched_is_faster, gels_batched};

}  // namespace shoal::dropin
