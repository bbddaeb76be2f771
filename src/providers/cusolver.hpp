// cuSOLVER, loaded on first use. Nothing of it is needed to build, so calls name their argument types exactly.
#pragma once

#include "core/context.hpp"
#include "core/dtype.hpp"

namespace shoal::impl::cusolver {

// cublasFillMode_t, cusolverEigMode_t and cudaDataType.
inline constexpr int kLower = 0, kUpper = 1, kValuesOnly = 0, kWithVectors = 1;
constexpr int data_type(shoal_dtype dtype) { return (is_single(dtype) ? 0 : 1) + (is_complex(dtype) ? 4 : 0); }

// Whether the library has the function `name` and may be used now: not during graph capture, since it may wait for
// the host.
bool has(Context& context, const char* name);

void* find(const char* name);
// The context's cusolverDnHandle_t, set to its stream.
void* handle(Context& context);
void check(int status, const char* name);

// Calls name(handle, arguments...), and throws if it fails.
template <class... Arguments>
void call(Context& context, const char* name, Arguments... arguments) {
  check(reinterpret_cast<int (*)(void*, Arguments...)>(find(name))(handle(context), arguments...), name);
}

}  // namespace shoal::impl::cusolver
