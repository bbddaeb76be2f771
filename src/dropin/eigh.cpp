// The Hermitian eigenproblems. The vectors replace the matrices.
#include "operations.hpp"
#include "shoal/cholesky.h"
#include "shoal/eigh_generalized.h"
#include "tuning.hpp"

namespace shoal::dropin {
namespace {

void solve(Session& session, const Call& c, shoal_eigh_options options, Size failure) {
  const shoal_batch a = c.packed(c.a, c.n, c.n, c.lda), w = c.vectors(c.w, c.real_dtype(), c.n);
  options.struct_size = sizeof options, options.upper = c.uplo == kUpper;
  check(shoal_eigh(session.context(), &a, &w, c.jobz == kVectors ? &a : nullptr, c.info, &options));
  replace_negative_info(session.queue(), c.info, c.batch, failure);
}

void syevd(Session& session, const Call& c) { solve(session, c, {}, c.n); }

// On one matrix the vendor sorts whatever the settings say.
void syevj(Session& session, const Call& c) {
  solve(session, c, {}, c.n + 1);
  settings_of(c.settings)->latest_was_direct = true;
}

void syevj_batched(Session& session, const Call& c) {
  solve(session, c, settings_of(c.settings)->options<shoal_eigh_options>(),
        session.vendor.jacobi_fails_with_one ? 1 : c.n + 1);
}

// As in LAPACK, B's Cholesky factor replaces it.
void sygvd(Session& session, const Call& c) {
  const shoal_batch a = c.packed(c.a, c.n, c.n, c.lda), b = c.packed(c.b, c.n, c.n, c.ldb),
                    w = c.vectors(c.w, c.real_dtype(), c.n);
  const shoal_cholesky_options factoring = {
      .struct_size = sizeof factoring, .upper = c.uplo == kUpper, .keep_other_triangle = 1};
  shoal_eigh_generalized_options options = {};
  options.struct_size = sizeof options, options.upper = factoring.upper, options.itype = c.itype;
  const Buffer<int> of_factor(session, 1);
  check(shoal_cholesky(session.context(), &b, &b, of_factor.get(), &factoring));
  check(
      shoal_eigh_factored(session.context(), &a, &b, nullptr, &w, c.jobz == kVectors ? &a : nullptr, c.info, &options));
  merge_generalized_info(session.queue(), c.info, of_factor.get(), static_cast<int>(c.n));
}

bool takes_batch(const Call& c) { return c.lda >= c.n; }
bool takes_one(const Call& c) { return c.lda >= c.n && c.info != nullptr; }

}  // namespace

const Operation kSyevd = {takes_one, syevd_is_faster, syevd};
const Operation kSyevj = {[](const Call& c) { return takes_one(c) && allows_direct_method(c.settings); },
                          syevj_is_faster, syevj};
const Operation kSyevjBatched = {[](const Call& c) { return takes_batch(c) && settings_of(c.settings) != nullptr; },
                                 syevj_batched_is_faster, syevj_batched};
const Operation kSyevBatched = {takes_batch, syev_batched_is_faster, syevd};
const Operation kSygvd = {[](const Call& c) { return takes_one(c) && c.ldb >= c.n; }, sygvd_is_faster, sygvd};

}  // namespace shoal::dropin
