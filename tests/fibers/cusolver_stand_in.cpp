// Stands in for cuSOLVER in the emulated build, whose device memory is the host's, by Shoal's own CPU methods.
// It checks that each call brings the work space that was asked for. RELEASE names the cuSOLVER that it imitates.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstring>
#include <vector>

#include "shoal/shoal.h"
#include "shoal/testing.h"

// A build may hold only some operations.
#pragma weak shoal_cholesky
#pragma weak shoal_eig
#pragma weak shoal_eigh
#pragma weak shoal_geqrf
#pragma weak shoal_householder_product
#pragma weak shoal_ldl_factor
#pragma weak shoal_lu_factor
#pragma weak shoal_ormqr
#pragma weak shoal_svd

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, modernize-macro-to-enum)
#define WITHOUT_64_BITS 0
#define WITHOUT_BATCHED 1
#define LATEST 2
#define REFUSING 3  // gives every size of work space, and then takes no matrix

namespace {

using std::int64_t;
using Handle = shoal_context*;

constexpr int kInvalidValue = 3, kInternalError = 7;

// cudaDataType: 0 and 1 are real, 4 and 5 complex.
shoal_dtype from_cuda(int type) { return SHOAL_FLOAT32 + type % 2 + type / 2; }
std::size_t size_of(shoal_dtype dtype) { return dtype == SHOAL_FLOAT32 ? 4 : (dtype == SHOAL_COMPLEX128 ? 16 : 8); }

struct Columns {
  shoal_batch description;

  Columns(void* data, shoal_dtype dtype, int64_t rows, int64_t cols = 1, int64_t leading = 0, int64_t count = 1)
      : description{data, dtype, 0, rows, cols, 1, leading, 1, {count}, {leading != 0 ? leading * cols : rows}} {}
  operator const shoal_batch*() const { return description.data != nullptr ? &description : nullptr; }
};

// Each routine asks for an element, or a byte, of work space for each row, and spoils it.
int answer(int64_t rows, int* length) { return *length = int(rows), 0; }
int answer(int64_t rows, std::size_t* device, std::size_t* host) { return *device = rows, *host = 1, 0; }

int compute(void* work, std::size_t given, std::size_t needed, auto call) {
  if (given < needed) return kInternalError;
  std::memset(work, 0xff, needed);
  if (RELEASE == REFUSING) return kInvalidValue;
  return call() == SHOAL_OK ? 0 : kInternalError;
}

// From complex results to LAPACK's real ones.
template <class R>
int real_geev(Handle h, const Columns& a, R* w, R* v, int* info) {
  const int64_t n = a.description.rows;
  std::vector<std::complex<R>> values(n), vectors(n * n);
  const shoal_dtype dtype = sizeof(R) == 4 ? SHOAL_COMPLEX64 : SHOAL_COMPLEX128;
  const int status =
      shoal_eig(h, a, Columns(values.data(), dtype, n), Columns(vectors.data(), dtype, n, n, n), info, nullptr);
  for (int64_t j = 0; j < n; ++j) {
    w[j] = values[j].real(), w[n + j] = values[j].imag();
    for (int64_t k = j * n; k < (j + 1) * n && v != nullptr; ++k)
      v[k] = w[n + j] < 0 ? -vectors[k].imag() : vectors[k].real();
  }
  return status;
}

}  // namespace

extern "C" {

SHOAL_API int cusolverDnCreate(Handle* handle) {
  const int status = shoal_context_create_cpu(handle);
  // A card sums a long column as a tree, and so loses far less than LAPACK. A build without QR refuses these names.
  if (status == 0) shoal_testing_force(*handle, "qr:lanes reflect:lanes");
  return status;
}
SHOAL_API int cusolverDnSetStream(Handle, void*) { return 0; }
SHOAL_API int cusolverDnDestroy(Handle handle) { return shoal_context_destroy(handle), 0; }

#define SHOAL_ROUTINES(X, kType, orgqr, ormqr)                                                                        \
  SHOAL_API int cusolverDn##X##getrf_bufferSize(Handle, int m, int, void*, int, int* length) {                        \
    return answer(m, length);                                                                                         \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##getrf(Handle h, int m, int n, void* a, int lda, void* work, int* pivots, int* info) {  \
    const Columns x(a, kType, m, n, lda), steps(pivots, SHOAL_INT32, std::min(m, n));                                 \
    return compute(work, m * size_of(kType), m * size_of(kType),                                                      \
                   [&] { return shoal_lu_factor(h, x, x, steps, info, nullptr); });                                   \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##sytrf_bufferSize(Handle, int n, void*, int, int* length) { return answer(n, length); } \
  SHOAL_API int cusolverDn##X##sytrf(Handle h, int upper, int n, void* a, int lda, int* pivots, void* work,           \
                                     int length, int* info) {                                                         \
    const Columns x(a, kType, n, n, lda), steps(pivots, SHOAL_INT32, n);                                              \
    const shoal_ldl_options options = {.struct_size = sizeof options, .upper = upper};                                \
    return compute(work, length * size_of(kType), n * size_of(kType),                                                 \
                   [&] { return shoal_ldl_factor(h, x, x, steps, info, &options); });                                 \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##geqrf_bufferSize(Handle, int m, int, void*, int, int* length) {                        \
    return answer(m, length);                                                                                         \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##geqrf(Handle h, int m, int n, void* a, int lda, void* tau, void* work, int length,     \
                                     int* info) {                                                                     \
    const Columns x(a, kType, m, n, lda), scalars(tau, kType, std::min(m, n));                                        \
    return compute(work, length * size_of(kType), m * size_of(kType),                                                 \
                   [&] { return shoal_geqrf(h, x, x, scalars, info, nullptr); });                                     \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##orgqr##_bufferSize(Handle, int m, int, int, void*, int, void*, int* length) {          \
    return answer(m, length);                                                                                         \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##orgqr(Handle h, int m, int n, int k, void* a, int lda, void* tau, void* work,          \
                                     int length, int* info) {                                                         \
    const Columns x(a, kType, m, n, lda), scalars(tau, kType, k);                                                     \
    return compute(work, length * size_of(kType), m * size_of(kType),                                                 \
                   [&] { return shoal_householder_product(h, x, scalars, x, info, nullptr); });                       \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##ormqr##_bufferSize(Handle, int, int, int m, int, int, void*, int, void*, void*, int,   \
                                                  int* length) {                                                      \
    return answer(m, length);                                                                                         \
  }                                                                                                                   \
  SHOAL_API int cusolverDn##X##ormqr(Handle h, int right, int operation, int m, int n, int k, void* a, int lda,       \
                                     void* tau, void* c, int ldc, void* work, int length, int* info) {                \
    const Columns reflectors(a, kType, right != 0 ? n : m, k, lda), scalars(tau, kType, k), x(c, kType, m, n, ldc);   \
    const shoal_ormqr_options options = {sizeof options, right, operation};                                           \
    return compute(work, length * size_of(kType), m * size_of(kType),                                                 \
                   [&] { return shoal_ormqr(h, reflectors, scalars, x, x, info, &options); });                        \
  }

SHOAL_ROUTINES(S, SHOAL_FLOAT32, orgqr, ormqr)
SHOAL_ROUTINES(D, SHOAL_FLOAT64, orgqr, ormqr)
SHOAL_ROUTINES(C, SHOAL_COMPLEX64, ungqr, unmqr)
SHOAL_ROUTINES(Z, SHOAL_COMPLEX128, ungqr, unmqr)

#if RELEASE != WITHOUT_64_BITS
#if RELEASE != WITHOUT_BATCHED
#define SHOAL_BATCHED_API SHOAL_API
#else
#define SHOAL_BATCHED_API
#endif

SHOAL_BATCHED_API int cusolverDnXsyevBatched_bufferSize(Handle, void*, int, int, int64_t n, int, void*, int64_t, int,
                                                        void*, int, size_t* device, size_t* host, int64_t count) {
  return answer(n * count, device, host);
}
SHOAL_BATCHED_API int cusolverDnXsyevBatched(Handle h, void*, int with_vectors, int upper, int64_t n, int type, void* a,
                                             int64_t lda, int real_type, void* w, int, void* work, size_t bytes, void*,
                                             size_t, int* info, int64_t count) {
  const Columns x(a, from_cuda(type), n, n, lda, count), values(w, from_cuda(real_type), n, 1, 0, count);
  const shoal_eigh_options options = {.struct_size = sizeof options, .upper = upper};
  return compute(work, bytes, n * count, [&] {
    return shoal_eigh(h, x, values, with_vectors != 0 ? &x.description : nullptr, info, &options);
  });
}

SHOAL_API int cusolverDnXsyevd_bufferSize(Handle, void*, int, int, int64_t n, int, void*, int64_t, int, void*, int,
                                          size_t* device, size_t* host) {
  return answer(n, device, host);
}
SHOAL_API int cusolverDnXsyevd(Handle h, void*, int with_vectors, int upper, int64_t n, int type, void* a, int64_t lda,
                               int real_type, void* w, int, void* work, size_t bytes, void*, size_t, int* info) {
  return cusolverDnXsyevBatched(h, nullptr, with_vectors, upper, n, type, a, lda, real_type, w, type, work, bytes,
                                nullptr, 0, info, 1);
}

SHOAL_BATCHED_API int cusolverDnXgeev_bufferSize(Handle, void*, int, int, int64_t n, int, void*, int64_t, int, void*,
                                                 int, void*, int64_t, int, void*, int64_t, int, size_t* device,
                                                 size_t* host) {
  return answer(n, device, host);
}
SHOAL_BATCHED_API int cusolverDnXgeev(Handle h, void*, int, int with_vectors, int64_t n, int type, void* a, int64_t lda,
                                      int, void* w, int, void*, int64_t, int, void* v, int64_t ldv, int, void* work,
                                      size_t bytes, void*, size_t, int* info) {
  const shoal_dtype dtype = from_cuda(type);
  const Columns x(a, dtype, n, n, lda);
  if (with_vectors == 0) v = nullptr;
  return compute(work, bytes, n, [&] {
    if (dtype == SHOAL_FLOAT32) return real_geev(h, x, static_cast<float*>(w), static_cast<float*>(v), info);
    if (dtype == SHOAL_FLOAT64) return real_geev(h, x, static_cast<double*>(w), static_cast<double*>(v), info);
    return shoal_eig(h, x, Columns(w, dtype, n), Columns(v, dtype, n, n, ldv), info, nullptr);
  });
}

SHOAL_API int cusolverDnXpotrf_bufferSize(Handle, void*, int, int64_t n, int, void*, int64_t, int, size_t* device,
                                          size_t* host) {
  return answer(n, device, host);
}
SHOAL_API int cusolverDnXpotrf(Handle h, void*, int upper, int64_t n, int type, void* a, int64_t lda, int, void* work,
                               size_t bytes, void*, size_t, int* info) {
  const Columns x(a, from_cuda(type), n, n, lda);
  const shoal_cholesky_options options = {sizeof options, upper, 1};
  const int status = compute(work, bytes, n, [&] { return shoal_cholesky(h, x, x, info, &options); });
  // cuSOLVER leaves numbers, not NaN, where it has stopped.
  if (status == 0 && *info != 0) std::memset(a, 0, lda * n * size_of(from_cuda(type)));
  return status;
}

SHOAL_API int cusolverDnXgesvd_bufferSize(Handle, void*, signed char, signed char, int64_t m, int64_t, int, void*,
                                          int64_t, int, void*, int, void*, int64_t, int, void*, int64_t, int,
                                          size_t* device, size_t* host) {
  return answer(m, device, host);
}
SHOAL_API int cusolverDnXgesvd(Handle h, void*, signed char job_u, signed char job_v, int64_t m, int64_t n, int type,
                               void* a, int64_t lda, int real_type, void* s, int, void* u, int64_t ldu, int, void* vh,
                               int64_t ldv, int, void* work, size_t bytes, void*, size_t, int* info) {
  if (m < n) return kInvalidValue;
  const shoal_dtype dtype = from_cuda(type);
  const Columns x(a, dtype, m, n, lda), values(s, from_cuda(real_type), n),
      left(job_u != 'N' ? u : nullptr, dtype, m, job_u == 'A' ? m : n, ldu),
      right(job_v != 'N' ? vh : nullptr, dtype, n, n, ldv);
  return compute(work, bytes, m, [&] { return shoal_svd(h, x, left, values, right, info, nullptr); });
}
#endif
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter, modernize-macro-to-enum)
