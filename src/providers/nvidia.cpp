#include "providers/nvidia.hpp"

#include <dlfcn.h>

#include <map>

#include "core/method.hpp"

namespace shoal::impl {
namespace {

struct Handles : ProviderState {
  std::map<const NvidiaLibrary*, std::shared_ptr<void>> of;
};

}  // namespace

NvidiaLibrary::NvidiaLibrary([[maybe_unused]] std::initializer_list<const char*> files, const Interface& interface)
    : interface_(interface) {
#if defined(SHOAL_GPU_EMULATED)
  loaded_ = dlopen("libcusolver_stand_in.so", RTLD_NOW | RTLD_LOCAL);
#elif !defined(SHOAL_GPU_HIP)
  for (const char* file : files)
    if (loaded_ == nullptr) loaded_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
#endif
}

void* NvidiaLibrary::find(const std::string& name) const {
  return loaded_ != nullptr ? dlsym(loaded_, name.c_str()) : nullptr;
}

void NvidiaLibrary::check(int status, const std::string& name) const {
  if (status == interface_.invalid_value || status == interface_.not_supported) throw Refusal{};
  if (status != 0)
    fail(status == interface_.out_of_memory ? SHOAL_OUT_OF_MEMORY : SHOAL_DEVICE_ERROR, "%s returned status %d",
         name.c_str(), status);
}

bool NvidiaLibrary::has_handle(const Context& context) const {
  return context.provider && static_cast<const Handles&>(*context.provider).of.contains(this);
}

void* NvidiaLibrary::handle(Context& context) const {
  if (!context.provider) context.provider = std::make_unique<Handles>();
  auto& handles = static_cast<Handles&>(*context.provider).of;
  if (!handles.contains(this)) {
    void* created = nullptr;
    call(interface_.create, &created);
    handles[this].reset(created, reinterpret_cast<int (*)(void*)>(find(interface_.destroy)));
  }
  call(interface_.set_stream, handles[this].get(), context.stream);
  return handles[this].get();
}

}  // namespace shoal::impl
