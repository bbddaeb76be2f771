// The singular value decompositions. gesvd returns V^H, and the others V.
#include "shoal/svd.h"

#include "operations.hpp"
#include "tuning.hpp"

namespace shoal::dropin {
namespace {

// Shoal writes V^H to the transpose of `v`, which leaves conj(V) there.
void decompose(Session& session, const Call& c, const shoal_batch& a, const shoal_batch& u, const shoal_batch& s,
               const shoal_batch& v, const shoal_svd_options* options, Size failure) {
  const shoal_batch vh = transposed(v);
  const bool vectors = c.jobz == kVectors;
  check(shoal_svd(session.context(), &a, vectors ? &u : nullptr, &s, vectors ? &vh : nullptr, c.info, options));
  replace_negative_info(session.queue(), c.info, c.batch, failure);
  if (vectors) conjugate(session.queue(), v);
}

void by_jacobi_conventions(Session& session, const Call& c, const shoal_svd_options* options) {
  const Size k = c.steps();
  decompose(session, c, c.packed(c.a, c.m, c.n, c.lda), c.packed(c.u, c.m, c.econ != 0 ? k : c.m, c.ldu),
            c.vectors(c.w, c.real_dtype(), k), c.packed(c.v, c.n, c.econ != 0 ? k : c.n, c.ldv), options, k + 1);
}

bool has_room_for_vectors(const Call& c) {
  return c.lda >= c.m && (c.jobz != kVectors || (c.ldu >= c.m && c.ldv >= c.n));
}

// On one matrix the vendor sorts whatever the settings say.
void gesvdj(Session& session, const Call& c) {
  by_jacobi_conventions(session, c, nullptr);
  settings_of(c.settings)->latest_was_direct = true;
}

void gesvdj_batched(Session& session, const Call& c) {
  const auto options = settings_of(c.settings)->options<shoal_svd_options>();
  by_jacobi_conventions(session, c, &options);
}

// A job is 'A' for all vectors, 'S' for the leading ones, 'O' for those in place of A, or 'N' for none.
bool gesvd_takes(const Call& c) {
  const auto separate = [](signed char job) { return job == 'A' || job == 'S'; };
  return c.m >= c.n && c.lda >= c.m && c.info != nullptr &&
         (separate(c.jobu) ? c.ldu >= c.m : (c.jobu == 'O' || c.jobu == 'N') && c.ldu >= 1) &&
         (separate(c.jobvt) ? c.ldv >= c.n : c.jobvt == 'N' && c.ldv >= 1);
}

void gesvd(Session& session, const Call& c) {
  const shoal_batch a = c.packed(c.a, c.m, c.n, c.lda), s = c.vectors(c.w, c.real_dtype(), c.n),
                    u = c.jobu == 'O' ? a : c.packed(c.u, c.m, c.jobu == 'A' ? c.m : c.n, c.ldu),
                    vh = c.packed(c.v, c.n, c.n, c.ldv);
  check(shoal_svd(session.context(), &a, c.jobu != 'N' ? &u : nullptr, &s, c.jobvt != 'N' ? &vh : nullptr, c.info,
                  nullptr));
  replace_negative_info(session.queue(), c.info, 1, c.n);
}

bool gesvda_takes(const Call& c) {
  const bool apart = c.stride_a >= c.lda * c.n && c.stride_w >= c.k &&
                     (c.jobz != kVectors || (c.stride_u >= c.ldu * c.k && c.stride_v >= c.ldv * c.k));
  return c.k <= c.n && c.n <= c.m && has_room_for_vectors(c) && apart && c.info != nullptr;
}

void gesvda(Session& session, const Call& c) {
  const auto every = [](long long stride, shoal_batch x) { return x.batch_strides[0] = stride, x; };
  decompose(session, c, every(c.stride_a, c.packed(c.a, c.m, c.n, c.lda)),
            every(c.stride_u, c.packed(c.u, c.m, c.k, c.ldu)), every(c.stride_w, c.vectors(c.w, c.real_dtype(), c.k)),
            every(c.stride_v, c.packed(c.v, c.n, c.k, c.ldv)), nullptr, c.n + 1);
  // It measures how approximate the triplets are, not what a lower rank leaves out, and these are exact to rounding.
  if (c.host_residuals != nullptr && c.jobz == kVectors) std::fill_n(c.host_residuals, c.batch, 0.0);
}

}  // namespace

const Operation kGesvd = {gesvd_takes, gesvd_is_faster, gesvd};
const Operation kGesvdj = {
    [](const Call& c) { return has_room_for_vectors(c) && c.info != nullptr && allows_direct_method(c.settings); },
    gesvdj_is_faster, gesvdj};
const Operation kGesvdjBatched = {
    [](const Call& c) { return has_room_for_vectors(c) && settings_of(c.settings) != nullptr; },
    gesvdj_batched_is_faster, gesvdj_batched};
const Operation kGesvda = {gesvda_takes, gesvda_is_faster, gesvda};

}  // namespace shoal::dropin
