// The contexts behind Python calls. They are kept between calls, since one may hold a cuSOLVER handle.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "shoal/core.hpp"

namespace shoal::python {

inline constexpr int kCpu = -1;
// For the calls of a library that has a BLAS of its own, whose threads would fight with those of SciPy's.
inline constexpr int kCpuWithoutLapack = -2;

// What every Python call is run with.
struct Settings {
  std::atomic<int> threads = 0;
  std::atomic<std::size_t> scratch_cap = std::size_t{1} << 30;
  std::atomic<const char*> methods = nullptr;  // as in shoal/testing.h
  std::atomic<int> isa = 0;
  std::atomic<bool> host_is_gpu = false;  // runs host arrays through the GPU kernels of an emulated build
};
Settings& settings();

// Has a context to itself for its lifetime. It needs no GIL, and neither does using it.
class Lease {
 public:
  Lease(int device, void* stream);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  Context& context() { return context_; }

 private:
  int device_;
  Context context_;
};

// Throws the library's latest error, as one of the Python function `name`, unless `status` is SHOAL_OK.
void check_as(std::string_view name, shoal_status status);

// The methods that this thread's latest call ran.
std::string& last_path();

}  // namespace shoal::python
