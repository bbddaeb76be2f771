#include "jacobi_settings.hpp"

#include <algorithm>
#include <new>

#include "registry.hpp"

namespace shoal::dropin {
namespace {

Registry<JacobiSettings>& registry() { return Registry<JacobiSettings>::instance(); }

template <class Given, class Field>
int set(Original& original, void* object, Given given, Field JacobiSettings::* field, Field value) {
  const int status = original(object, given);
  if (JacobiSettings* settings = settings_of(object); settings != nullptr && status == 0) settings->*field = value;
  return status;
}

// A direct method makes no sweeps, and leaves nothing off the diagonal.
template <class Value>
int get(Original& original, void* handle, void* object, Value* value) {
  const JacobiSettings* settings = settings_of(object);
  if (handle == nullptr || value == nullptr || settings == nullptr || !settings->latest_was_direct)
    return original(handle, object, value);
  *value = 0;
  return 0;
}

}  // namespace

JacobiSettings* settings_of(const void* object) { return object != nullptr ? registry().find(object) : nullptr; }

int create_settings(Original& original, void** object) try {
  const int status = original(object);
  if (status == 0) registry().find_or_create(*object) = {};
  return status;
} catch (const std::bad_alloc&) {
  return original.vendor.statuses.out_of_memory;
}

int destroy_settings(Original& original, void* object) {
  registry().remove(object);
  return original(object);
}

// As in cuSOLVER, a setting that is not positive stands for the default. Any tolerance above 1 is met at once.
int set_tolerance(Original& original, void* object, double tolerance) {
  return set(original, object, tolerance, &JacobiSettings::tolerance, tolerance > 0 ? std::min(tolerance, 1.0) : 0);
}
int set_max_sweeps(Original& original, void* object, int sweeps) {
  return set(original, object, sweeps, &JacobiSettings::max_sweeps, sweeps > 0 ? sweeps : JacobiSettings().max_sweeps);
}
int set_sorting(Original& original, void* object, int sort) {
  return set(original, object, sort, &JacobiSettings::sort, sort != 0);
}

int get_residual(Original& original, void* handle, void* object, double* residual) {
  return get(original, handle, object, residual);
}
int get_sweeps(Original& original, void* handle, void* object, int* sweeps) {
  return get(original, handle, object, sweeps);
}

}  // namespace shoal::dropin
