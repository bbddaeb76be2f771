// One call of the C ABI on Python's arrays: without the GIL, and so that a signal handler's exception ends it.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "contexts.hpp"
#include "memory.hpp"

namespace shoal::python {

// From these bytes of a matrix times its order on, one of LAPACK's routines, which cannot be polled, may take more than
// a few tenths of a second. That is order 812 in float64, where even a Cholesky factorization takes a hundred times as
// long as starting a thread.
inline constexpr double kLargeBytesTimesOrder = 0x1p32;

// The names stay those of `options`.
std::vector<Setting> settings_of(const nanobind::dict& options);

// Owns all that the library uses, so that it can outlive the Python call. It is made and destroyed with the GIL.
class Call {
 public:
  Call(std::string_view name, std::string_view entry, const nanobind::dict& options, int device, void* stream,
       nanobind::handle allocate);

  std::size_t operands() const { return entry_.operands; }
  std::span<const Setting> settings() const { return settings_; }
  const Array& hold(std::size_t k, nanobind::handle x) { return arrays_[k] = memory_[k].open(x); }
  void set_core_ranks(const nanobind::tuple& ranks);
  // `info` is contiguous, or None if no matrix can fail.
  void hold_info(nanobind::handle info);
  void use_info(std::span<std::int32_t> codes) { codes_ = codes; }

  // Whether it may go on after an interruption has ended `finish`.
  bool has_large_matrices() const;

  // Returns false if it is known that no matrix failed.
  static bool finish(std::unique_ptr<Call> call);

 private:
  void compute() noexcept;
  static bool compute_aside(std::unique_ptr<Call> call);
  bool result() const;
  void keep(const std::exception_ptr& error);
  static std::int32_t is_cancelled(void* user);
  static void* take(std::size_t bytes, void* stream, void* user);
  char* allocate(std::size_t bytes);
  static void give_back(void* memory, std::size_t bytes, void* stream, void* user);

  std::string name_;
  const Entry& entry_;
  nanobind::dict options_;
  std::vector<Setting> settings_;
  bool on_cpu_, may_have_failed_ = true;
  Memory memory_[kMostOperands], info_;
  Array arrays_[kMostOperands];
  std::span<std::int32_t> codes_;
  nanobind::object allocate_;
  std::vector<nanobind::ndarray<nanobind::ro>> scratch_;
  char* slab_ = nullptr;  // one of those
  std::size_t slab_used_ = 0;
  Lease lease_;
  std::atomic<bool> cancelled_ = false;
  std::exception_ptr error_;
};

// _shoal.run
bool run(std::string_view name, std::string_view entry, const nanobind::list& arrays, const nanobind::tuple& core_ranks,
         const nanobind::dict& options, int device, std::uintptr_t stream, nanobind::handle allocate);

}  // namespace shoal::python
