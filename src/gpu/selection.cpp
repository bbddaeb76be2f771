#include "gpu/selection.hpp"

#include "gpu/result.hpp"

#if defined(SHOAL_GPU_HIP) || defined(SHOAL_GPU_EMULATED)

namespace shoal::impl::gpu {

Selection::Selection(int device) {
  check(SHOAL_GPU_API(GetDevice)(&previous_device_), "selecting the GPU");
  switched_ = previous_device_ != device;
  if (switched_) check(SHOAL_GPU_API(SetDevice)(device), "selecting the GPU");
}

Selection::~Selection() {
  if (switched_) succeeded(SHOAL_GPU_API(SetDevice)(previous_device_));
}

std::uint64_t current_context() { return 0; }

int locate(const void* /*memory*/) { return kAnywhere; }

}  // namespace shoal::impl::gpu

#else

#include <cuda.h>
#include <dlfcn.h>

#include <iterator>

namespace shoal::impl::gpu {
namespace {

// The runtime cannot say that a thread has no context, and going back with cudaSetDevice would open one. The driver
// can do both. The runtime has loaded it by the time that there is a GPU to select.
struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
#define SHOAL_DRIVER_FUNCTION(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name))
  SHOAL_DRIVER_FUNCTION(cuCtxGetCurrent);
  SHOAL_DRIVER_FUNCTION(cuCtxSetCurrent);
  SHOAL_DRIVER_FUNCTION(cuCtxGetDevice);
  SHOAL_DRIVER_FUNCTION(cuCtxGetId);
  SHOAL_DRIVER_FUNCTION(cuPointerGetAttributes);
#undef SHOAL_DRIVER_FUNCTION
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

CUcontext current() {
  CUcontext context = nullptr;
  return driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS ? context : nullptr;
}

int locate_without_a_context(const void* memory) {
  unsigned type = 0, managed = 0;
  int device = 0;
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* values[] = {&type, &managed, &device};
  const CUresult result =
      driver().cuPointerGetAttributes(std::size(names), names, values, reinterpret_cast<CUdeviceptr>(memory));
  return result == CUDA_SUCCESS && type == CU_MEMORYTYPE_DEVICE && managed == 0 ? device : kAnywhere;
}

}  // namespace

Selection::Selection(int device) : previous_context_(current()) {
  CUdevice found = -1;
  if (previous_context_ != nullptr && driver().cuCtxGetDevice(&found) == CUDA_SUCCESS && found == device) return;
  check(cudaSetDevice(device), "selecting the GPU");
  switched_ = true;
}

Selection::~Selection() {
  if (switched_) driver().cuCtxSetCurrent(static_cast<CUcontext>(previous_context_));
}

std::uint64_t current_context() {
  unsigned long long id = 0;
  return driver().cuCtxGetId(current(), &id) == CUDA_SUCCESS ? id : 0;
}

int locate(const void* memory) {
  if (current() == nullptr) return locate_without_a_context(memory);
  cudaPointerAttributes attributes = {};
  if (!succeeded(cudaPointerGetAttributes(&attributes, memory))) return kAnywhere;
  if (attributes.type == cudaMemoryTypeDevice) return attributes.device;
  return attributes.devicePointer == nullptr ? kOnHost : kAnywhere;
}

}  // namespace shoal::impl::gpu

#endif
