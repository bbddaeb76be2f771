#include "core/error.hpp"

#include <cstdarg>
#include <cstdio>
#include <exception>
#include <new>

namespace shoal::impl {
namespace {

struct Failure : std::exception {
  shoal_status status = SHOAL_INTERNAL_ERROR;
  char message[400] = {};
  const char* what() const noexcept override { return message; }
};

thread_local char last_error[480] = "";

}  // namespace

void fail(shoal_status status, const char* format, ...) {
  Failure failure;
  failure.status = status;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(failure.message, sizeof failure.message, format, arguments);
  va_end(arguments);
  throw Failure(failure);
}

shoal_status report_exception(const char* name) noexcept {
  const auto report = [name](shoal_status status, const char* message) {
    std::snprintf(last_error, sizeof last_error, "%s: %s", name, message);
    return status;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return report(failure.status, failure.message);
  } catch (const std::bad_alloc&) {
    return report(SHOAL_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return report(SHOAL_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(SHOAL_INTERNAL_ERROR, "a callback threw an exception");
  }
}

}  // namespace shoal::impl

const char* shoal_last_error() { return shoal::impl::last_error; }
