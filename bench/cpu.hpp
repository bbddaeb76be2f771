// OpenBLAS, for the peers that run on the CPU.
#pragma once

#include "harness.hpp"

namespace shoal::bench {

// A symbol by its usual name, or null. It is a shoal_symbol_lookup.
void* openblas(const char* name, void* user = nullptr);

// A LAPACK routine for one type, named without its first letter: Lapack(dtype, "syevd", "heevd"). It takes pointers.
class Lapack {
 public:
  Lapack(shoal_dtype dtype, const std::string& real_name, const std::string& complex_name = "");

  template <class... Pointees>
  void operator()(Pointees*... arguments) const {
    // The ones are the lengths of any characters among the arguments.
    reinterpret_cast<void (*)(Pointees*..., std::size_t, std::size_t, std::size_t, std::size_t)>(address_)(arguments...,
                                                                                                           1, 1, 1, 1);
  }

 private:
  void* address_;
};

}  // namespace shoal::bench
