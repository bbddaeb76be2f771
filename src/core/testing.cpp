// shoal/testing.h
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>
#include <sstream>

#include "core/method.hpp"

using namespace shoal::impl;

namespace {

// Calls f(operation, method) for every row that runs in `place`.
void for_each_row(Place place, auto f) {
  for (const AnyMethodTable* table = AnyMethodTable::first(); table != nullptr; table = table->next)
    for (int k = 0; k < table->rows; ++k)
      if ((table->row(k).place & place) != 0) f(table->operation, table->row(k).name);
}

const char* kept(std::string text) {
  thread_local std::string latest;
  latest = std::move(text);
  return latest.c_str();
}

}  // namespace

const char* shoal_testing_methods(int32_t gpu) {
  std::string list;
  for_each_row(gpu != 0 ? on_gpu : on_cpu, [&](const char* operation, const char* method) {
    list.append(list.empty() ? "" : " ").append(operation).append(":").append(method);
  });
  return kept(list);
}

shoal_status shoal_testing_force(shoal_context* context, const char* methods) {
  return guarded("testing_force", [&] {
    Context& c = required(context, "context");
    if (methods == nullptr || *methods == '\0') return c.forced_methods.clear();
    std::istringstream list(methods);
    for (std::string name; list >> name;) {
      bool known = false;
      for_each_row(anywhere, [&](auto operation, auto method) { known |= names_method(name, operation, method); });
      if (!known) fail(SHOAL_INVALID_VALUE, "there is no method %s", name.c_str());
    }
    c.forced_methods = methods;
  });
}

const char* shoal_testing_forced_runs(const shoal_context* context) { return kept(describe(context->trace.forced)); }

const char* shoal_testing_path(const shoal_context* context) { return kept(describe(context->trace.path)); }

uint64_t shoal_testing_kernels(const shoal_context* context) {
  std::uint64_t hash = 0;
  for (const void* kernel : std::set(context->trace.kernels.begin(), context->trace.kernels.end()))
    hash = (hash ^ reinterpret_cast<std::uintptr_t>(kernel)) * 0x100000001b3;
  return hash;
}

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
  guarded("testing_release", [&] {
    const OnDevice scope(required(context, "context"));
    context->on_gpu() ? context->device->release_exactly(memory) : std::free(memory);
  });
}
