// Stands in for cuSOLVER, cuBLAS and hipSOLVER behind the drop-in, in the emulated build. It has their handles and
// settings objects. A routine computes nothing, and returns a hash of its arguments as its status.
#include "dropin/entry.hpp"

namespace shoal::dropin {
namespace {

struct Object {
  void* stream = nullptr;
  int pointer_mode = 0;
};

int hash(auto... arguments) {
  std::uint64_t sum = 0;
  const auto bits = []<class T>(T x) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::uint64_t>(x);
    } else {
      return static_cast<std::uint64_t>(x);
    }
  };
  ((sum = sum * 31 + bits(arguments)), ...);
  return 1000 + static_cast<int>(sum % 1'000'003);
}

int ask_for_much(const Call& c) {
  constexpr int kMuch = 100'000;
  if (c.lwork_needed != nullptr) return *c.lwork_needed = kMuch, 0;
  return *c.bytes_needed = kMuch, *c.host_bytes_needed = 1, 0;
}

}  // namespace

#define EXPORTED extern "C" SHOAL_API int
#define OBJECT(create, destroy)                                        \
  EXPORTED create(Object** object) { return *object = new Object, 0; } \
  EXPORTED destroy(Object* object) { return delete object, 0; }
#define HANDLE(prefix, suffix)                                                                            \
  OBJECT(prefix##Create##suffix, prefix##Destroy##suffix)                                                 \
  EXPORTED prefix##SetStream##suffix(Object* handle, void* stream) { return handle->stream = stream, 0; } \
  EXPORTED prefix##GetStream##suffix(Object* handle, void** stream) { return *stream = handle->stream, 0; }

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
HANDLE(cusolverDn, )
HANDLE(cublas, _v2)
HANDLE(hipsolver, )
HANDLE(hipsolverDn, )
OBJECT(cusolverDnCreateParams, cusolverDnDestroyParams)
EXPORTED cublasSetPointerMode_v2(Object* handle, int mode) { return handle->pointer_mode = mode, 0; }
EXPORTED cublasGetPointerMode_v2(Object* handle, int* mode) { return *mode = handle->pointer_mode, 0; }

#undef SHOAL_ROUTINE_FUNCTION
#undef SHOAL_SIZED_FUNCTIONS
#undef DESTROY
#define SHOAL_ROUTINE_FUNCTION(name, Int, type, vendor, operation, parameters) \
  EXPORTED name(SHOAL_EACH(SHOAL_DECLARE, Int, SHOAL_LIST parameters)) { return hash parameters; }
#define SHOAL_SIZED_FUNCTIONS(name, Int, type, vendor, operation, parameters, sizes) \
  SHOAL_ROUTINE_FUNCTION(name, Int, type, vendor, operation, parameters)             \
  EXPORTED name##_bufferSize(SHOAL_EACH(SHOAL_DECLARE, Int, SHOAL_LIST sizes)) {     \
    Call call;                                                                       \
    SHOAL_EACH(SHOAL_STORE, call, SHOAL_LIST sizes);                                 \
    return ask_for_much(call);                                                       \
  }
#define SETTINGS(vendor, prefix, Kind, kind)                                           \
  OBJECT(prefix##Create##Kind##Info, prefix##Destroy##Kind##Info)                      \
  EXPORTED prefix##X##kind##SetTolerance(void*, double) { return 0; }                  \
  EXPORTED prefix##X##kind##SetMaxSweeps(void*, int) { return 0; }                     \
  EXPORTED prefix##X##kind##SetSortEig(void*, int) { return 0; }                       \
  EXPORTED prefix##X##kind##GetResidual(void*, void*, double* x) { return *x = 1, 0; } \
  EXPORTED prefix##X##kind##GetSweeps(void*, void*, int* x) { return *x = 1, 0; }
#define DESTROY(vendor, name)
#define SHOAL_HAS_XSYGVD

#include "dropin/amd_routines.inc"
#include "dropin/nvidia_routines.inc"
// NOLINTEND(readability-identifier-naming, readability-named-parameter)

}  // namespace shoal::dropin
