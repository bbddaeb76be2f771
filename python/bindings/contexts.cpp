#include "contexts.hpp"

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <map>
#include <mutex>

#include "interpreter.hpp"
#include "shoal/testing.h"

namespace nb = nanobind;

namespace shoal::python {
namespace {

std::mutex idle_mutex;
// Never destroyed: at exit the GPU's runtime may be gone already.
auto& idle = *new std::multimap<int, Context>;
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { idle_mutex.lock(); }, [] { idle_mutex.unlock(); }, [] { idle_mutex.unlock(); });

// The first lookup imports SciPy.
void* scipy_lookup(const char* name, void* /*user*/) {
  if (Py_IsInitialized() == 0) return nullptr;
  std::uintptr_t address = 0;
  const auto look = [&] {
    address = nb::cast<std::uintptr_t>(nb::module_::import_("shoal._lapack").attr("address_of")(name));
  };
  if (const std::exception_ptr error = undisturbed(look)) std::rethrow_exception(error);
  return reinterpret_cast<void*>(address);
}

Context take(int device) {
  {
    const std::scoped_lock lock(idle_mutex);
    if (const auto found = idle.find(device); found != idle.end()) return std::move(idle.extract(found).mapped());
  }
  Context context = device < 0 ? Context::cpu() : Context::gpu(device);
  const shoal_symbol_lookup none = [](const char* /*name*/, void* /*user*/) -> void* { return nullptr; };
  context.set_lapack(device == kCpuWithoutLapack ? none : scipy_lookup, nullptr);
  return context;
}

}  // namespace

Settings& settings() {
  static Settings current;
  return current;
}

void check_as(std::string_view name, shoal_status status) {
  if (status == SHOAL_OK) return;
  const std::string message = shoal_last_error();
  throw Error(status, std::string(name) + message.substr(message.find(':')));
}

std::string& last_path() {
  thread_local std::string path;
  return path;
}

Lease::Lease(int device, void* stream)
    : device_(device < 0 && settings().host_is_gpu ? 0 : device), context_(take(device_)) {
  context_.set_stream(stream);
  context_.set_scratch_cap(settings().scratch_cap);
  context_.set_threads(settings().threads);
  check(shoal_testing_force(context_.get(), settings().methods));
  check(shoal_testing_force_isa(context_.get(), settings().isa));
}

Lease::~Lease() {
  shoal_context_set_allocator(context_.get(), nullptr);
  shoal_context_set_cancel(context_.get(), nullptr, nullptr);
  last_path() = shoal_testing_path(context_.get());
  const std::scoped_lock lock(idle_mutex);
  idle.emplace(device_, std::move(context_));
}

}  // namespace shoal::python
