// The context as the library sees it.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/scalar.hpp"
#include "shoal/testing.h"

namespace shoal::impl {

enum class Isa { automatic, scalar, baseline, avx2, avx512 };  // SHOAL_ISA_*

// What the core needs of a GPU; gpu/runtime.cpp provides it.
class Device {
 public:
  virtual ~Device() = default;
  // Makes this the thread's current device, and returns what `leave` needs to undo that.
  virtual int enter() = 0;
  virtual void leave(int previous) noexcept = 0;
  virtual void* allocate(std::size_t bytes, void* stream) = 0;
  virtual void release(void* memory, void* stream) noexcept = 0;
  virtual bool is_capturing(void* stream) const = 0;
  // For shoal/testing.h.
  virtual void* allocate_exactly(std::size_t bytes) = 0;
  virtual void release_exactly(void* memory) noexcept = 0;
  virtual void copy_and_wait(void* to, const void* from, std::size_t bytes, void* stream) = 0;

  int ordinal = 0;
  int multiprocessors = 0;
  std::size_t shared_bytes = 0;  // the most that one block can have
};

// Says where memory lives: the ordinal of a GPU, kOnHost, or kAnywhere for memory that both sides reach.
// It is null until the process has used a GPU.
inline constexpr int kOnHost = -1, kAnywhere = -2;
using Locator = int (*)(const void* memory);
void set_locator(Locator locator);
Locator locator();

// What a provider keeps between calls: symbols or handles.
struct ProviderState {
  virtual ~ProviderState() = default;
};

// What the latest call did, for the log and for shoal/testing.h.
struct Trace {
  struct Step {
    const char *operation, *method;
    bool operator==(const Step&) const = default;
  };
  std::vector<Step> path;            // each method once, in the order in which they began
  std::vector<const void*> kernels;  // of a scratch query: those that the call would start
  std::vector<Step> forced;          // the forced methods that have run, over all calls
};

}  // namespace shoal::impl

struct shoal_context {
  std::unique_ptr<shoal::impl::Device> device;  // null on the CPU
  void* stream = nullptr;
  int threads = 0;

  shoal_allocator allocator = {};
  std::size_t scratch_cap = std::size_t{1} << 30;
  std::size_t scratch_held = 0, scratch_peak = 0;
  bool querying = false;  // scratch is only counted and nothing runs, so operands must not be touched

  shoal_cancel_callback cancel = nullptr;
  void* cancel_user = nullptr;
  std::chrono::steady_clock::time_point last_poll;

  shoal_symbol_lookup lapack_lookup = nullptr;
  void* lapack_user = nullptr;
  std::unique_ptr<shoal::impl::ProviderState> provider;

  std::string forced_methods;  // as for shoal_testing_force
  shoal::impl::Isa forced_isa = shoal::impl::Isa::automatic;
  shoal::impl::Trace trace;

  bool on_gpu() const { return device != nullptr; }
};

namespace shoal::impl {

using Context = shoal_context;

// Makes the context's GPU current for its lifetime.
class OnDevice {
 public:
  explicit OnDevice(const Context& context)
      : device_(context.device.get()), previous_(device_ ? device_->enter() : 0) {}
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (device_ != nullptr) device_->leave(previous_);
  }

 private:
  Device* device_;
  int previous_;
};

}  // namespace shoal::impl
