#include "vendor.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace shoal::dropin {
namespace {

thread_local int depth = 0;

}  // namespace

Inside::Inside() { ++depth; }
Inside::~Inside() { --depth; }
bool Inside::now() { return depth != 0; }

void* Original::find() {
  if (void* known = found_) return known;
  if (void* next = dlsym(RTLD_NEXT, name)) return found_ = next;
  // Python's extension modules load the vendor's library into a scope of their own, where RTLD_NEXT does not look.
  // It is not closed again, so the address stays valid.
  for (const char* file : vendor.files)
    if (void* loaded = dlopen(file, RTLD_LAZY | RTLD_NOLOAD)) return found_ = dlsym(loaded, name);
  return nullptr;
}

void log(const char* routine, const char* event, const char* more) {
  static const bool wanted = std::getenv(kIdentity.log_variable) != nullptr;
  if (wanted) std::fprintf(stderr, "%s: %s: %s%s\n", kIdentity.file, routine, event, more);
}

}  // namespace shoal::dropin
