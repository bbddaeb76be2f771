#include "core/context.hpp"

#include <atomic>

namespace shoal::impl {
namespace {

std::atomic<Locator> current_locator = nullptr;

template <class Change>
shoal_status with_context(const char* name, shoal_context* context, Change change) {
  return guarded(name, [&] { change(required(context, "context")); });
}

}  // namespace

void set_locator(Locator locator) { current_locator = locator; }
Locator locator() { return current_locator; }

}  // namespace shoal::impl

using namespace shoal::impl;

const char* shoal_version() { return SHOAL_VERSION; }

shoal_status shoal_context_create_cpu(shoal_context** context) {
  return guarded("context_create_cpu", [&] {
    shoal_context*& result = required(context, "context");
    result = new Context;
  });
}

void shoal_context_destroy(shoal_context* context) {
  // A provider that frees its handles on a thread without a current GPU would open the first card.
  if (context != nullptr && context->provider != nullptr) {
    with_context("context_destroy", context, [](Context& c) {
      const OnDevice scope(c);
      c.provider.reset();
    });
  }
  delete context;
}

shoal_status shoal_context_set_stream(shoal_context* context, void* stream) {
  return with_context("context_set_stream", context, [&](Context& c) {
    if (!c.on_gpu() && stream != nullptr) fail(SHOAL_INVALID_VALUE, "a CPU context has no stream");
    c.stream = stream;
  });
}

shoal_status shoal_context_set_threads(shoal_context* context, int32_t threads) {
  return with_context("context_set_threads", context, [&](Context& c) {
    constexpr int kMostThreads = 4096;
    if (threads < 0 || threads > kMostThreads)
      fail(SHOAL_INVALID_VALUE, "threads must be from 0 to %d, got %d", kMostThreads, threads);
    c.threads = threads;
  });
}

shoal_status shoal_context_set_allocator(shoal_context* context, const shoal_allocator* allocator) {
  return with_context("context_set_allocator", context, [&](Context& c) {
    if (allocator != nullptr && (allocator->allocate == nullptr || allocator->release == nullptr))
      fail(SHOAL_INVALID_VALUE, "allocator must have both allocate and release");
    c.allocator = allocator != nullptr ? *allocator : shoal_allocator{};
  });
}

shoal_status shoal_context_set_scratch_cap(shoal_context* context, size_t bytes) {
  return with_context("context_set_scratch_cap", context, [&](Context& c) { c.scratch_cap = bytes; });
}

shoal_status shoal_context_set_cancel(shoal_context* context, shoal_cancel_callback callback, void* user) {
  return with_context("context_set_cancel", context, [&](Context& c) { c.cancel = callback, c.cancel_user = user; });
}

shoal_status shoal_context_set_lapack(shoal_context* context, shoal_symbol_lookup lookup, void* user) {
  return with_context("context_set_lapack", context, [&](Context& c) {
    c.lapack_lookup = lookup, c.lapack_user = user;
    if (!c.on_gpu()) c.provider.reset();
  });
}

shoal_status shoal_context_begin_scratch_query(shoal_context* context) {
  return with_context("context_begin_scratch_query", context,
                      [](Context& c) { c.querying = true, c.scratch_peak = 0; });
}

shoal_status shoal_context_end_scratch_query(shoal_context* context, size_t* bytes) {
  return with_context("context_end_scratch_query", context, [&](Context& c) {
    if (!c.querying) fail(SHOAL_INVALID_VALUE, "no scratch query was begun on this context");
    required(bytes, "bytes") = c.scratch_peak;
    c.querying = false;
  });
}
