#include "providers/lapack.hpp"

#include <dlfcn.h>

#include <map>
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
  const bool fortran = std::string_view(name).find('_') == std::string_view::npos;  // thread controls are C
  return dlsym(library, (std::string(name) + (fortran ? "_" : "")).c_str());
}

}  // namespace

void* find(Context& context, const char* name) {
  if (!context.provider) context.provider = std::make_unique<Symbols>();
  auto& found = static_cast<Symbols&>(*context.provider).found;
  if (const auto known = found.find(std::string_view(name)); known != found.end()) return known->second;
  const shoal_symbol_lookup lookup = context.lapack_lookup != nullptr ? context.lapack_lookup : system_lookup;
  return found.emplace(name, lookup(name, context.lapack_user)).first->second;
}

}  // namespace shoal::impl::lapack
