#include "providers/cusolver.hpp"

#include <dlfcn.h>

#include <array>

#include "gpu/api.hpp"

namespace shoal::impl::cusolver {
namespace {

#if defined(SHOAL_GPU_HIP)
constexpr std::array<const char*, 0> kFiles = {};
#elif defined(SHOAL_GPU_EMULATED)
constexpr std::array kFiles = {"libcusolver_stand_in.so"};
// The toolkit's own release comes first. A later one may need a newer driver than the machine has.
#elif CUDART_VERSION >= 13000
constexpr std::array kFiles = {"libcusolver.so.12", "libcusolver.so.11"};
#else
constexpr std::array kFiles = {"libcusolver.so.11"};
#endif

void* library() {
  static void* const loaded = []() -> void* {
    for (const char* file : kFiles)
      if (void* opened = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return opened;
    return nullptr;
  }();
  return loaded;
}

struct Handle : ProviderState {
  void* value = nullptr;

  Handle() { check(reinterpret_cast<int (*)(void**)>(find("cusolverDnCreate"))(&value), "cusolverDnCreate"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() override { reinterpret_cast<int (*)(void*)>(find("cusolverDnDestroy"))(value); }
};

}  // namespace

void* find(const char* name) { return library() != nullptr ? dlsym(library(), name) : nullptr; }

bool has(Context& context, const char* name) {
  return !context.device->is_capturing(context.stream) && find(name) != nullptr;
}

void* handle(Context& context) {
  if (!context.provider) context.provider = std::make_unique<Handle>();
  void* value = static_cast<Handle&>(*context.provider).value;
  check(reinterpret_cast<int (*)(void*, void*)>(find("cusolverDnSetStream"))(value, context.stream),
        "cusolverDnSetStream");
  return value;
}

void check(int status, const char* name) {
  constexpr int kAllocationFailed = 2;
  if (status != 0)
    fail(status == kAllocationFailed ? SHOAL_OUT_OF_MEMORY : SHOAL_DEVICE_ERROR, "%s returned status %d", name, status);
}

}  // namespace shoal::impl::cusolver
