// potrfBatched and potrsBatched.
#include "shoal/cholesky.h"

#include "arguments.hpp"
#include "finish.hpp"
#include "forward.hpp"

namespace shoal::dropin {
namespace {

template <class T>
cusolverStatus_t potrf(const char* name, cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, T** a, int lda,
                       int* info, int batch) {
  if (handle == nullptr || !is_valid(uplo) || n < 1 || lda < n || batch < 1)
    return decline(name, handle, uplo, n, a, lda, info, batch);
  return Session::run(name, handle, {}, [&](Session& session) {
    const shoal_batch matrices = behind_pointers(a, batch, n, n, lda);
    const shoal_cholesky_options options = {
        .struct_size = sizeof options, .upper = uplo == CUBLAS_FILL_MODE_UPPER, .keep_other_triangle = 1};
    check(shoal_cholesky(session.context(), &matrices, &matrices, info, &options));
    // No leading minor of such a matrix has been factored.
    check_cuda(replace_negative_info(session.stream(), info, batch, 1));
  });
}

// Its one info speaks only of the arguments, so Shoal's for each matrix is dropped.
template <class T>
cusolverStatus_t potrs(const char* name, cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, int nrhs, T** a,
                       int lda, T** b, int ldb, int* info, int batch) {
  if (handle == nullptr || !is_valid(uplo) || n < 1 || nrhs < 1 || lda < n || ldb < n || info == nullptr || batch < 1)
    return decline(name, handle, uplo, n, nrhs, a, lda, b, ldb, info, batch);
  return Session::run(name, handle, {}, [&](Session& session) {
    const shoal_batch factors = behind_pointers(a, batch, n, n, lda), sides = behind_pointers(b, batch, n, nrhs, ldb);
    const shoal_cholesky_solve_options options = {sizeof options, uplo == CUBLAS_FILL_MODE_UPPER};
    const std::size_t bytes = sizeof(int) * batch;
    const auto release = [&](int* memory) { session.release(memory, bytes); };
    const std::unique_ptr<int, decltype(release)> each(static_cast<int*>(session.allocate(bytes)), release);
    if (!each) throw Error(SHOAL_OUT_OF_MEMORY, "there is no memory for each matrix's info");
    check(shoal_cholesky_solve(session.context(), &factors, &sides, &sides, each.get(), &options));
    check_cuda(clear_info(session.stream(), info));
  });
}

}  // namespace
}  // namespace shoal::dropin

#define SHOAL_POTRF_AND_POTRS(X, T, R, stem)                                                                      \
  cusolverStatus_t cusolverDn##X##potrfBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, T* a[],   \
                                               int lda, int* info, int batch) {                                   \
    return shoal::dropin::potrf(__func__, handle, uplo, n, a, lda, info, batch);                                  \
  }                                                                                                               \
  cusolverStatus_t cusolverDn##X##potrsBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, int nrhs, \
                                               T* a[], int lda, T* b[], int ldb, int* info, int batch) {          \
    return shoal::dropin::potrs(__func__, handle, uplo, n, nrhs, a, lda, b, ldb, info, batch);                    \
  }
SHOAL_FOR_EACH_TYPE(SHOAL_POTRF_AND_POTRS)
