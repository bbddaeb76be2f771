// For calls of the runtime whose failure is no error.
#pragma once

#include "gpu/api.hpp"

namespace shoal::impl::gpu {

// Takes an error off the runtime's books, so that it does not surface in the caller's next check.
inline bool succeeded(SHOAL_GPU_API(Error_t) result) {
  if (result != SHOAL_GPU_API(Success)) static_cast<void>(SHOAL_GPU_API(GetLastError)());
  return result == SHOAL_GPU_API(Success);
}

}  // namespace shoal::impl::gpu
