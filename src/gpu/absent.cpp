// Takes the place of runtime.cpp in a build for the CPU alone.
#include "core/error.hpp"

const char* shoal_gpu_backend() { return "none"; }

int32_t shoal_gpu_count() { return 0; }

shoal_status shoal_context_create_gpu(int32_t /*device*/, void* /*stream*/, shoal_context** /*context*/) {
  return shoal::impl::guarded("context_create_gpu", [] {
    shoal::impl::fail(SHOAL_UNSUPPORTED,
                      "this build of Shoal has no GPU support; link the library of a CUDA wheel, or build with "
                      "`cmake -DSHOAL_GPU=cuda` (`hip` for AMD)");
  });
}
