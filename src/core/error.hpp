// Errors travel as exceptions inside the library, and become a status and a message at the C ABI.
#pragma once

#include "shoal/core.h"

namespace shoal::impl {

// Throws; the message is formatted as by printf.
[[noreturn]] __attribute__((format(printf, 2, 3))) void fail(shoal_status status, const char* format, ...);

// Inside a catch block: records "name: message" for shoal_last_error and returns the status.
shoal_status report_exception(const char* name) noexcept;

template <class Body>
shoal_status guarded(const char* name, Body&& body) noexcept {
  try {
    body();
    return SHOAL_OK;
  } catch (...) {
    return report_exception(name);
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(SHOAL_INVALID_VALUE, "%s must not be null", name);
  return *pointer;
}

}  // namespace shoal::impl
