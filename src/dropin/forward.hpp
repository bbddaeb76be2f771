// The way on to cuSOLVER. A call whose arguments are wrong goes there too, so that its status and info are cuSOLVER's.
#pragma once

#include <cusolverDn.h>

namespace shoal::dropin {

// The function that the program would have called without the drop-in, or null.
void* find_in_cusolver(const char* name);

// Writes a line to standard error if SHOAL_CUSOLVER_LOG is set.
void log(const char* name, const char* event);

// `arguments` must have exactly the types of the function's parameters.
template <class... Arguments>
cusolverStatus_t call_cusolver(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<cusolverStatus_t (*)(Arguments...)>(find_in_cusolver(name));
  return function != nullptr ? function(arguments...) : CUSOLVER_STATUS_NOT_SUPPORTED;
}

// For a batched routine that Shoal does not serve with these arguments.
template <class... Arguments>
cusolverStatus_t decline(const char* name, Arguments... arguments) {
  log(name, "passed to cuSOLVER");
  return call_cusolver(name, arguments...);
}

}  // namespace shoal::dropin
