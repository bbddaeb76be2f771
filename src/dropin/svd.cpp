// gesvdjBatched.
#include "shoal/svd.h"

#include <optional>

#include "arguments.hpp"
#include "finish.hpp"
#include "forward.hpp"
#include "jacobi_settings.hpp"

namespace shoal::dropin {
namespace {

struct SvdProblem {
  shoal_batch a, u, s, v;
  bool vectors;
  shoal_svd_options options;

  // Leaves conj(V) in v, by writing V^H to its transpose.
  void compute(Session& session, int* info) const {
    const shoal_batch vh = View<float>{v}.transposed().description;
    check(shoal_svd(session.context(), &a, vectors ? &u : nullptr, &s, vectors ? &vh : nullptr, info, &options));
  }
};

// Empty where the call is left to cuSOLVER.
template <class T, class R>
std::optional<SvdProblem> read_problem(cusolverDnHandle_t handle, cusolverEigMode_t jobz, int m, int n, const T* a,
                                       int lda, const R* s, const T* u, int ldu, const T* v, int ldv,
                                       gesvdjInfo_t params, int batch) {
  const JacobiSettings* settings = settings_of(params);
  const int k = std::min(m, n);
  if (handle == nullptr || settings == nullptr || !is_valid(jobz) || k < 1 || lda < m || batch < 1) return {};
  if (jobz == CUSOLVER_EIG_MODE_VECTOR && (ldu < m || ldv < n)) return {};
  return {{packed(a, batch, m, n, lda), packed(u, batch, m, m, ldu), packed(s, batch, k, 1, k),
           packed(v, batch, n, n, ldv), jobz == CUSOLVER_EIG_MODE_VECTOR, settings->options<shoal_svd_options>()}};
}

template <class T, class R>
cusolverStatus_t gesvdj_size(const char* name, cusolverDnHandle_t handle, cusolverEigMode_t jobz, int m, int n,
                             const T* a, int lda, const R* s, const T* u, int ldu, const T* v, int ldv, int* lwork,
                             gesvdjInfo_t params, int batch) {
  const auto problem = read_problem(handle, jobz, m, n, a, lda, s, u, ldu, v, ldv, params, batch);
  if (!problem || lwork == nullptr)
    return decline(name, handle, jobz, m, n, a, lda, s, u, ldu, v, ldv, lwork, params, batch);
  return Session::run(name, handle, {}, [&](Session& session) {
    *lwork = lwork_of<T>(session.workspace_needed([&] { problem->compute(session, nullptr); }));
  });
}

template <class T, class R>
cusolverStatus_t gesvdj(const char* name, cusolverDnHandle_t handle, cusolverEigMode_t jobz, int m, int n, T* a,
                        int lda, R* s, T* u, int ldu, T* v, int ldv, T* work, int lwork, int* info, gesvdjInfo_t params,
                        int batch) {
  const auto problem = read_problem(handle, jobz, m, n, a, lda, s, u, ldu, v, ldv, params, batch);
  if (!problem) return decline(name, handle, jobz, m, n, a, lda, s, u, ldu, v, ldv, work, lwork, info, params, batch);
  return Session::run(name, handle, workspace_of(work, lwork), [&](Session& session) {
    problem->compute(session, info);
    check_cuda(replace_negative_info(session.stream(), info, batch, std::min(m, n) + 1));
    if (kIsComplex<T> && problem->vectors) check_cuda(conjugate(session.stream(), problem->v));
  });
}

}  // namespace
}  // namespace shoal::dropin

#define SHOAL_GESVDJ(X, T, R, stem)                                                                                    \
  cusolverStatus_t cusolverDn##X##gesvdjBatched_bufferSize(                                                            \
      cusolverDnHandle_t handle, cusolverEigMode_t jobz, int m, int n, const T* a, int lda, const R* s, const T* u,    \
      int ldu, const T* v, int ldv, int* lwork, gesvdjInfo_t params, int batch) {                                      \
    return shoal::dropin::gesvdj_size(__func__, handle, jobz, m, n, a, lda, s, u, ldu, v, ldv, lwork, params, batch);  \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##X##gesvdjBatched(cusolverDnHandle_t handle, cusolverEigMode_t jobz, int m, int n, T* a, \
                                                int lda, R* s, T* u, int ldu, T* v, int ldv, T* work, int lwork,       \
                                                int* info, gesvdjInfo_t params, int batch) {                           \
    return shoal::dropin::gesvdj(__func__, handle, jobz, m, n, a, lda, s, u, ldu, v, ldv, work, lwork, info, params,   \
                                 batch);                                                                               \
  }
SHOAL_FOR_EACH_TYPE(SHOAL_GESVDJ)
