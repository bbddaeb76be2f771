// Stands in for cuBLAS in the emulated build.
#include <complex>
#include <cstdint>

#include "shoal/core.h"

namespace {

using std::int64_t;

template <class T>
T entry(const T* x, int operation, int leading, int64_t row, int64_t col) {
  const T stored = operation == 0 ? x[col * leading + row] : x[row * leading + col];
  if constexpr (!std::is_floating_point_v<T>) return operation == 2 ? std::conj(stored) : stored;
  return stored;
}

template <class T>
int gemm(int of_a, int of_b, int m, int n, int k, const T* alpha, const T* a, int lda, int64_t stride_a, const T* b,
         int ldb, int64_t stride_b, const T* beta, T* c, int ldc, int64_t stride_c, int count) {
  constexpr int kInvalidValue = 7;
  if (lda < (of_a == 0 ? m : k) || ldb < (of_b == 0 ? k : n) || ldc < m) return kInvalidValue;
  for (int64_t at = 0; at < int64_t{count} * m * n; ++at) {
    const int64_t matrix = at / m / n, i = at % m, j = at / m % n;
    T sum = 0;
    for (int l = 0; l < k; ++l)
      sum += entry(a + matrix * stride_a, of_a, lda, i, l) * entry(b + matrix * stride_b, of_b, ldb, l, j);
    T& result = c[matrix * stride_c + j * ldc + i];
    result = *beta == T(0) ? *alpha * sum : *alpha * sum + *beta * result;
  }
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, bugprone-macro-parentheses)
extern "C" {

SHOAL_API int cublasCreate_v2(void** handle) { return *handle = nullptr, 0; }
SHOAL_API int cublasDestroy_v2(void*) { return 0; }
SHOAL_API int cublasSetStream_v2(void*, void*) { return 0; }
SHOAL_API int cublasSetWorkspace_v2(void*, void*, std::size_t) { return 0; }

#define SHOAL_GEMM(X, T)                                                                                        \
  SHOAL_API int cublas##X##gemmStridedBatched(                                                                  \
      void*, int of_a, int of_b, int m, int n, int k, const T* alpha, const T* a, int lda, int64_t stride_a,    \
      const T* b, int ldb, int64_t stride_b, const T* beta, T* c, int ldc, int64_t stride_c, int count) {       \
    return gemm(of_a, of_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, count); \
  }                                                                                                             \
  SHOAL_API int cublas##X##gemm_v2(void*, int of_a, int of_b, int m, int n, int k, const T* alpha, const T* a,  \
                                   int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {                \
    return gemm(of_a, of_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);                          \
  }

SHOAL_GEMM(S, float)
SHOAL_GEMM(D, double)
SHOAL_GEMM(C, std::complex<float>)
SHOAL_GEMM(Z, std::complex<double>)
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter, bugprone-macro-parentheses)
