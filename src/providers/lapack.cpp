#include "providers/lapack.hpp"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string>

namespace shoal::impl::lapack {
namespace {

struct Symbols : ProviderState {
  std::map<std::string, void*, std::less<>> found;
};

void* system_lookup(const char* name, void* /*user*/) {
  static void* const library = []() -> void* {
    for (const char* file : {"libopenblas.so.0", "liblapack.so.3"})
      if (void* handle = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return handle;
    return nullptr;
  }();
  if (library == nullptr) return nullptr;
  const bool fortran = !std::string_view(name).starts_with("openblas_");
  return dlsym(library, (std::string(name) + (fortran ? "_" : "")).c_str());
}

std::mutex setting;
int holders = 0, saved_threads = 1;

}  // namespace

void* find(Context& context, const char* name) {
  if (!context.provider) context.provider = std::make_unique<Symbols>();
  auto& found = static_cast<Symbols&>(*context.provider).found;
  if (const auto known = found.find(std::string_view(name)); known != found.end()) return known->second;
  const shoal_symbol_lookup lookup = context.lapack_lookup != nullptr ? context.lapack_lookup : system_lookup;
  return found.emplace(name, lookup(name, context.lapack_user)).first->second;
}

SingleThreaded::SingleThreaded(Context& context, bool engage) {
  if (!engage) return;
  const auto get_threads = reinterpret_cast<int (*)()>(find(context, "openblas_get_num_threads"));
  const auto set_threads = reinterpret_cast<void (*)(int)>(find(context, "openblas_set_num_threads"));
  // An OpenMP build (2) runs serially inside our parallel region by itself, and shares its setting with us.
  const auto kind = reinterpret_cast<int (*)()>(find(context, "openblas_get_parallel"));
  if (get_threads == nullptr || set_threads == nullptr || kind == nullptr || kind() != 1) return;
  const std::scoped_lock lock(setting);
  if (holders++ == 0) saved_threads = get_threads(), set_threads(1);
  set_threads_ = set_threads;
}

SingleThreaded::~SingleThreaded() {
  if (set_threads_ == nullptr) return;
  const std::scoped_lock lock(setting);
  if (--holders == 0) set_threads_(saved_threads);
}

}  // namespace shoal::impl::lapack
