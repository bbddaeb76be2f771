// Stands in for releases of cuSOLVER in the emulated build, whose device memory is the host's.
// RELEASE 0 lacks the 64-bit calls, 1 has Xsyevd, and 2 has XsyevBatched as well.
#include <cstdint>

#include "shoal/eigh.h"

using std::int64_t;

extern "C" {

SHOAL_API int cusolverDnCreate(shoal_context** handle) { return shoal_context_create_cpu(handle); }
SHOAL_API int cusolverDnSetStream(shoal_context* /*handle*/, void* /*stream*/) { return 0; }
SHOAL_API int cusolverDnDestroy(shoal_context* handle) {
  shoal_context_destroy(handle);
  return 0;
}

#if RELEASE >= 1
#if RELEASE >= 2
#define BATCHED_API SHOAL_API
#else
#define BATCHED_API
#endif

BATCHED_API int cusolverDnXsyevBatched_bufferSize(shoal_context*, void*, int, int, int64_t n, int, void*, int64_t, int,
                                                  void*, int, size_t* device_bytes, size_t* host_bytes, int64_t count) {
  *device_bytes = n * count, *host_bytes = 0;
  return 0;
}

BATCHED_API int cusolverDnXsyevBatched(shoal_context* handle, void*, int with_vectors, int upper, int64_t n, int type,
                                       void* a, int64_t lda, int real_type, void* w, int, void*, size_t, void*, size_t,
                                       int* info, int64_t count) {
  // cudaDataType: 0 and 1 are real, 4 and 5 complex.
  const auto dtype = [](int cuda_type) { return SHOAL_FLOAT32 + cuda_type % 2 + cuda_type / 2; };
  const shoal_batch matrices = {a, dtype(type), 0, n, n, 1, lda, 1, {count}, {lda * n}};
  const shoal_batch values = {w, dtype(real_type), 0, n, 1, 1, 1, 1, {count}, {n}};
  const shoal_eigh_options options = {.struct_size = sizeof options, .upper = upper};
  return shoal_eigh(handle, &matrices, &values, with_vectors != 0 ? &matrices : nullptr, info, &options);
}

SHOAL_API int cusolverDnXsyevd_bufferSize(shoal_context*, void*, int, int, int64_t n, int, void*, int64_t, int, void*,
                                          int, size_t* device_bytes, size_t* host_bytes) {
  *device_bytes = n, *host_bytes = 0;
  return 0;
}

SHOAL_API int cusolverDnXsyevd(shoal_context* handle, void*, int with_vectors, int upper, int64_t n, int type, void* a,
                               int64_t lda, int real_type, void* w, int, void*, size_t, void*, size_t, int* info) {
  return cusolverDnXsyevBatched(handle, nullptr, with_vectors, upper, n, type, a, lda, real_type, w, type, nullptr, 0,
                                nullptr, 0, info, 1);
}
#endif
}
