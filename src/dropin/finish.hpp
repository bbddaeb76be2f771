// The kernels that put Shoal's results into cuSOLVER's form.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "shoal/core.h"

namespace shoal::dropin {

// To cuSOLVER's callers a negative info means a bad argument, so each of SHOAL_INFO_* becomes `code`.
cudaError_t replace_negative_info(cudaStream_t stream, int* info, std::int64_t count, int code);

// Sets the one `info` to 0.
cudaError_t clear_info(cudaStream_t stream, int* info);

// `batch` is complex and column-major, with one batch axis along which its columns follow one another.
cudaError_t conjugate(cudaStream_t stream, const shoal_batch& batch);

}  // namespace shoal::dropin
