#include <dlfcn.h>

#include "cpu.hpp"

namespace shoal::bench {

void* openblas(const char* name, void* /*user*/) {
  static void* const library = dlopen(SHOAL_OPENBLAS, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error("could not load " SHOAL_OPENBLAS);
  const std::string text = name;
  return dlsym(library, ("scipy_" + text + (text.starts_with("openblas_") ? "" : "_")).c_str());
}

Lapack::Lapack(shoal_dtype dtype, const std::string& real_name, const std::string& complex_name) {
  const std::string name =
      "sdcz"[dtype - SHOAL_FLOAT32] + (test::is_complex(dtype) && !complex_name.empty() ? complex_name : real_name);
  address_ = openblas(name.c_str());
  if (address_ == nullptr) throw std::runtime_error("OpenBLAS has no " + name);
}

}  // namespace shoal::bench
