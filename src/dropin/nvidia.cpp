// libshoal_cusolver: the entry points of cuSOLVER and cuBLAS.
#include "entry.hpp"
#include "gpu/api.hpp"
#include "jacobi_settings.hpp"

namespace shoal::dropin {

const Identity kIdentity = {"libshoal_cusolver", "SHOAL_CUSOLVER_LOG", "SHOAL_CUSOLVER_SERVE"};

namespace {

// If two releases are loaded, the program is taken to use that of the toolkit which this was built with.
constexpr std::array<const char*, 2> releases(const char* of_cuda_12, const char* of_cuda_13) {
#if CUDART_VERSION >= 13000
  return {of_cuda_13, of_cuda_12};
#else
  return {of_cuda_12, of_cuda_13};
#endif
}

constexpr Vendor kCusolver = {
    .name = "cuSOLVER",
    .files = releases("libcusolver.so.11", "libcusolver.so.12"),
    .statuses =
        {.out_of_memory = 2, .invalid_value = 3, .execution_failed = 6, .internal_error = 7, .not_supported = 9},
    .get_stream = "cusolverDnGetStream",
};

constexpr Vendor kCublas = {
    .name = "cuBLAS",
    .files = releases("libcublas.so.12", "libcublas.so.13"),
    .statuses =
        {.out_of_memory = 3, .invalid_value = 7, .execution_failed = 13, .internal_error = 14, .not_supported = 15},
    .get_stream = "cublasGetStream_v2",
    .get_pointer_mode = "cublasGetPointerMode_v2",
};

}  // namespace

#include "nvidia_routines.inc"

}  // namespace shoal::dropin
