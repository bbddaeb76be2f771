// Memory on a context's device, so that tests need no GPU header.
#include <cstdlib>
#include <cstring>

#include "core/context.hpp"

using namespace shoal::impl;

shoal_status shoal_testing_copy(shoal_context* context, void* to, const void* from, size_t bytes) {
  return guarded("testing_copy", [&] {
    const OnDevice scope(required(context, "context"));
    if (bytes == 0) return;
    if (context->on_gpu()) return context->device->copy_and_wait(to, from, bytes, context->stream);
    std::memcpy(to, from, bytes);
  });
}

shoal_status shoal_testing_allocate(shoal_context* context, size_t bytes, void** memory) {
  return guarded("testing_allocate", [&] {
    const OnDevice scope(required(context, "context"));
    void*& result = required(memory, "memory");
    result = context->on_gpu() ? context->device->allocate_exactly(bytes) : std::malloc(bytes);
    if (result == nullptr && bytes != 0) fail(SHOAL_OUT_OF_MEMORY, "could not allocate %zu bytes", bytes);
  });
}

void shoal_testing_release(shoal_context* context, void* memory) {
  context->on_gpu() ? context->device->release_exactly(memory) : std::free(memory);
}
