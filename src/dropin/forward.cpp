#include "forward.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace shoal::dropin {

void* find_in_cusolver(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  // Python's extension modules load cuSOLVER into a scope of their own, where RTLD_NEXT does not look.
  // If two releases are loaded, the program is taken to use the one whose header this was built with.
  constexpr const char *kOfCuda12 = "libcusolver.so.11", *kOfCuda13 = "libcusolver.so.12";
  for (const char* file : {CUSOLVER_VER_MAJOR >= 12 ? kOfCuda13 : kOfCuda12, kOfCuda13, kOfCuda12}) {
    if (void* loaded = dlopen(file, RTLD_LAZY | RTLD_NOLOAD)) {
      void* function = dlsym(loaded, name);
      dlclose(loaded);
      return function;
    }
  }
  return nullptr;
}

void log(const char* name, const char* event) {
  static const bool wanted = std::getenv("SHOAL_CUSOLVER_LOG") != nullptr;
  if (wanted) std::fprintf(stderr, "libshoal_cusolver: %s: %s\n", name, event);
}

}  // namespace shoal::dropin
