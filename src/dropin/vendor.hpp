// The library that a program would have called without the drop-in.
#pragma once

#include <array>
#include <atomic>

#include "call.hpp"

namespace shoal::dropin {

struct Vendor {
  const char* name;
  std::array<const char*, 2> files;  // in the order in which they are tried, if several are loaded
  struct Statuses {
    int out_of_memory, invalid_value, execution_failed, internal_error, not_supported;
  } statuses;
  const char *get_stream, *get_pointer_mode = nullptr;  // the names of those functions
  // The values of its enumerations.
  struct Modes {
    int lower = kLower, upper = kUpper, values_only = kValuesOnly, vectors = kVectors, first_itype = 1;
  } modes = {};
  bool lwork_counts_bytes = false;
  bool jacobi_fails_with_one = false;  // instead of n + 1
};

// Each drop-in library defines these for itself.
struct Identity {
  const char *file, *log_variable, *serve_variable;
};
extern const Identity kIdentity;

// Writes a line to standard error if the environment asks for that.
void log(const char* routine, const char* event, const char* more = "");

// While one lives, whatever reaches the drop-in on this thread comes from Shoal or the vendor, and is passed on.
class Inside {
 public:
  Inside();
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside();
  static bool now();
};

// The vendor's function of some name.
class Original {
 public:
  constexpr Original(const Vendor& owner, const char* symbol) : vendor(owner), name(symbol) {}

  // `arguments` must have exactly the types of the function's parameters.
  template <class... Arguments>
  int operator()(Arguments... arguments) {
    const Inside inside;
    const auto function = reinterpret_cast<int (*)(Arguments...)>(find());
    return function != nullptr ? function(arguments...) : vendor.statuses.not_supported;
  }

  const Vendor& vendor;
  const char* const name;

 private:
  void* find();

  std::atomic<void*> found_ = nullptr;
};

// The body of a function that calls the vendor's function `name`.
#define SHOAL_CALL_ORIGINAL(vendor, name, ...) \
  static Original original(vendor, name);      \
  return original(__VA_ARGS__)

}  // namespace shoal::dropin
