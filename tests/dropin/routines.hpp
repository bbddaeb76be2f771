// cuSOLVER's batched routines, by element type.
#pragma once

#include <cusolverDn.h>

#include <complex>

namespace shoal::test {

template <class T>
struct Routines;

#define SHOAL_ROUTINES(X, stem, T, R, Standard, type, real_type)                 \
  template <>                                                                    \
  struct Routines<Standard> {                                                    \
    using Element = T;                                                           \
    using Real = R;                                                              \
    static constexpr const char* kLetter = #X;                                   \
    static constexpr cudaDataType kType = type, kRealType = real_type;           \
    static constexpr auto syevj_size = cusolverDn##X##stem##Batched_bufferSize;  \
    static constexpr auto syevj = cusolverDn##X##stem##Batched;                  \
    static constexpr auto gesvdj_size = cusolverDn##X##gesvdjBatched_bufferSize; \
    static constexpr auto gesvdj = cusolverDn##X##gesvdjBatched;                 \
    static constexpr auto potrf = cusolverDn##X##potrfBatched;                   \
    static constexpr auto potrs = cusolverDn##X##potrsBatched;                   \
    static constexpr auto single_syevj_size = cusolverDn##X##stem##_bufferSize;  \
    static constexpr auto single_syevj = cusolverDn##X##stem;                    \
  }
SHOAL_ROUTINES(S, syevj, float, float, float, CUDA_R_32F, CUDA_R_32F);
SHOAL_ROUTINES(D, syevj, double, double, double, CUDA_R_64F, CUDA_R_64F);
SHOAL_ROUTINES(C, heevj, cuComplex, float, std::complex<float>, CUDA_C_32F, CUDA_R_32F);
SHOAL_ROUTINES(Z, heevj, cuDoubleComplex, double, std::complex<double>, CUDA_C_64F, CUDA_R_64F);

inline constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER, kUpper = CUBLAS_FILL_MODE_UPPER;
inline constexpr cusolverEigMode_t kVectors = CUSOLVER_EIG_MODE_VECTOR, kValuesOnly = CUSOLVER_EIG_MODE_NOVECTOR;

}  // namespace shoal::test
