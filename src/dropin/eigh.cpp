// syevjBatched, heevjBatched and XsyevBatched.
#include "shoal/eigh.h"

#include <optional>

#include "arguments.hpp"
#include "finish.hpp"
#include "forward.hpp"
#include "jacobi_settings.hpp"

namespace shoal::dropin {
namespace {

// The vectors replace the matrices.
struct Eigenproblem {
  shoal_batch a, w;
  bool vectors;
  shoal_eigh_options options;

  void compute(Session& session, int* info) const {
    check(shoal_eigh(session.context(), &a, &w, vectors ? &a : nullptr, info, &options));
  }
  std::size_t workspace(Session& session) const {
    return session.workspace_needed([&] { compute(session, nullptr); });
  }
  void solve(Session& session, int* info, std::int64_t failure) const {
    compute(session, info);
    check_cuda(replace_negative_info(session.stream(), info, a.batch_shape[0], static_cast<int>(failure)));
  }
};

// Empty where the call is left to cuSOLVER.
template <class T, class R>
std::optional<Eigenproblem> read_problem(cusolverDnHandle_t handle, cusolverEigMode_t jobz, cublasFillMode_t uplo,
                                         std::int64_t n, const T* a, std::int64_t lda, const R* w, std::int64_t batch,
                                         const JacobiSettings* settings) {
  if (handle == nullptr || settings == nullptr || !is_valid(jobz) || !is_valid(uplo) || n < 1 || lda < n || batch < 1)
    return {};
  auto options = settings->options<shoal_eigh_options>();
  options.upper = uplo == CUBLAS_FILL_MODE_UPPER;
  return {{packed(a, batch, n, n, lda), packed(w, batch, n, 1, n), jobz == CUSOLVER_EIG_MODE_VECTOR, options}};
}

std::optional<Eigenproblem> read_generic_problem(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                                 cublasFillMode_t uplo, std::int64_t n, cudaDataType a_type,
                                                 const void* a, std::int64_t lda, cudaDataType w_type, const void* w,
                                                 cudaDataType compute_type, std::int64_t batch) {
  const auto read = [&]<class T, class R>(T, R) -> std::optional<Eigenproblem> {
    if (compute_type != a_type || w_type != (sizeof(R) == sizeof(float) ? CUDA_R_32F : CUDA_R_64F)) return {};
    const JacobiSettings defaults;
    return read_problem(handle, jobz, uplo, n, static_cast<const T*>(a), lda, static_cast<const R*>(w), batch,
                        &defaults);
  };
  switch (a_type) {
    case CUDA_R_32F: return read(float{}, float{});
    case CUDA_R_64F: return read(double{}, double{});
    case CUDA_C_32F: return read(cuComplex{}, float{});
    case CUDA_C_64F: return read(cuDoubleComplex{}, double{});
    default: return {};
  }
}

template <class T, class R>
cusolverStatus_t syevj_size(const char* name, cusolverDnHandle_t handle, cusolverEigMode_t jobz, cublasFillMode_t uplo,
                            int n, const T* a, int lda, const R* w, int* lwork, syevjInfo_t params, int batch) {
  const auto problem = read_problem(handle, jobz, uplo, n, a, lda, w, batch, settings_of(params));
  if (!problem || lwork == nullptr) return decline(name, handle, jobz, uplo, n, a, lda, w, lwork, params, batch);
  return Session::run(name, handle, {}, [&](Session& session) { *lwork = lwork_of<T>(problem->workspace(session)); });
}

template <class T, class R>
cusolverStatus_t syevj(const char* name, cusolverDnHandle_t handle, cusolverEigMode_t jobz, cublasFillMode_t uplo,
                       int n, T* a, int lda, R* w, T* work, int lwork, int* info, syevjInfo_t params, int batch) {
  const auto problem = read_problem(handle, jobz, uplo, n, a, lda, w, batch, settings_of(params));
  if (!problem) return decline(name, handle, jobz, uplo, n, a, lda, w, work, lwork, info, params, batch);
  return Session::run(name, handle, workspace_of(work, lwork),
                      [&](Session& session) { problem->solve(session, info, std::int64_t{n} + 1); });
}

}  // namespace
}  // namespace shoal::dropin

using namespace shoal::dropin;

#define SHOAL_SYEVJ(X, T, R, stem)                                                                                     \
  cusolverStatus_t cusolverDn##X##stem##Batched_bufferSize(cusolverDnHandle_t handle, cusolverEigMode_t jobz,          \
                                                           cublasFillMode_t uplo, int n, const T* a, int lda,          \
                                                           const R* w, int* lwork, syevjInfo_t params, int batch) {    \
    return syevj_size(__func__, handle, jobz, uplo, n, a, lda, w, lwork, params, batch);                               \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##X##stem##Batched(cusolverDnHandle_t handle, cusolverEigMode_t jobz,                     \
                                                cublasFillMode_t uplo, int n, T* a, int lda, R* w, T* work, int lwork, \
                                                int* info, syevjInfo_t params, int batch) {                            \
    return syevj(__func__, handle, jobz, uplo, n, a, lda, w, work, lwork, info, params, batch);                        \
  }
SHOAL_FOR_EACH_TYPE(SHOAL_SYEVJ)

// Headers before CUDA 12.6.2 do not declare these two.
extern "C" cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                                              cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                                              cudaDataType a_type, const void* a, int64_t lda,
                                                              cudaDataType w_type, const void* w,
                                                              cudaDataType compute_type, size_t* device_bytes,
                                                              size_t* host_bytes, int64_t batch) {
  const auto problem = read_generic_problem(handle, jobz, uplo, n, a_type, a, lda, w_type, w, compute_type, batch);
  if (!problem || device_bytes == nullptr || host_bytes == nullptr)
    return decline(__func__, handle, params, jobz, uplo, n, a_type, a, lda, w_type, w, compute_type, device_bytes,
                   host_bytes, batch);
  return Session::run(__func__, handle, {},
                      [&](Session& session) { *device_bytes = problem->workspace(session), *host_bytes = 0; });
}

extern "C" cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                                   cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                                   cudaDataType a_type, void* a, int64_t lda, cudaDataType w_type,
                                                   void* w, cudaDataType compute_type, void* device_work,
                                                   size_t device_bytes, void* host_work, size_t host_bytes, int* info,
                                                   int64_t batch) {
  const auto problem = read_generic_problem(handle, jobz, uplo, n, a_type, a, lda, w_type, w, compute_type, batch);
  if (!problem)
    return decline(__func__, handle, params, jobz, uplo, n, a_type, a, lda, w_type, w, compute_type, device_work,
                   device_bytes, host_work, host_bytes, info, batch);
  return Session::run(__func__, handle, {static_cast<std::byte*>(device_work), device_bytes},
                      [&](Session& session) { problem->solve(session, info, n); });
}
