// cuSOLVER and cuBLAS, for the GPU peers. Everything runs on the default stream.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <tuple>

#include "harness.hpp"

namespace shoal::bench {

cusolverDnHandle_t cusolver();
cublasHandle_t cublas();

// Throws unless a call of CUDA, cuSOLVER or cuBLAS succeeded.
inline void must(int status) {
  if (status != 0) throw std::runtime_error("a peer returned status " + std::to_string(status));
}

template <int kIndex, class T, class R, cudaDataType kCode, cudaDataType kRealCode>
struct CudaType {
  using Element = T;
  using Real = R;
  static constexpr cudaDataType code = kCode, real_code = kRealCode;
  // This type's one of the S, D, C and Z routines.
  static constexpr auto pick(auto... routines) { return std::get<kIndex>(std::tuple(routines...)); }
};

// Calls f.template operator()<CudaType<...>>().
template <class F>
void with_cuda_type(shoal_dtype dtype, F f) {
  if (dtype == SHOAL_FLOAT32) return f.template operator()<CudaType<0, float, float, CUDA_R_32F, CUDA_R_32F>>();
  if (dtype == SHOAL_FLOAT64) return f.template operator()<CudaType<1, double, double, CUDA_R_64F, CUDA_R_64F>>();
  if (dtype == SHOAL_COMPLEX64) return f.template operator()<CudaType<2, cuComplex, float, CUDA_C_32F, CUDA_R_32F>>();
  f.template operator()<CudaType<3, cuDoubleComplex, double, CUDA_C_64F, CUDA_R_64F>>();
}

}  // namespace shoal::bench
