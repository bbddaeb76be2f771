// The objects stay cuSOLVER's own, since its other Jacobi routines take them too.
#include "jacobi_settings.hpp"

#include <algorithm>
#include <new>

#include "forward.hpp"
#include "registry.hpp"

namespace shoal::dropin {
namespace {

Registry<JacobiSettings>& registry() { return Registry<JacobiSettings>::instance(); }

template <class Params>
cusolverStatus_t create(const char* name, Params* params) try {
  const cusolverStatus_t status = call_cusolver(name, params);
  if (status == CUSOLVER_STATUS_SUCCESS) registry().find_or_create(*params) = {};
  return status;
} catch (const std::bad_alloc&) {
  return CUSOLVER_STATUS_ALLOC_FAILED;
}

template <class Params>
cusolverStatus_t destroy(const char* name, Params params) {
  registry().remove(params);
  return call_cusolver(name, params);
}

template <class Params, class Given, class Field>
cusolverStatus_t set(const char* name, Params params, Given given, Field JacobiSettings::* field, Field value) {
  const cusolverStatus_t status = call_cusolver(name, params, given);
  if (JacobiSettings* settings = registry().find(params); settings != nullptr && status == CUSOLVER_STATUS_SUCCESS)
    settings->*field = value;
  return status;
}

// As in cuSOLVER, a setting that is not positive stands for the default. Any tolerance above 1 is met at once.
double usable_tolerance(double tolerance) { return tolerance > 0 ? std::min(tolerance, 1.0) : 0; }
int usable_sweeps(int sweeps) { return sweeps > 0 ? sweeps : JacobiSettings().max_sweeps; }

}  // namespace

const JacobiSettings* settings_of(const void* params) { return registry().find(params); }

}  // namespace shoal::dropin

using namespace shoal::dropin;

#define SHOAL_JACOBI_SETTINGS(Routine, routine)                                                               \
  cusolverStatus_t cusolverDnCreate##Routine##Info(routine##Info_t* info) { return create(__func__, info); }  \
  cusolverStatus_t cusolverDnDestroy##Routine##Info(routine##Info_t info) { return destroy(__func__, info); } \
  cusolverStatus_t cusolverDnX##routine##SetTolerance(routine##Info_t info, double tolerance) {               \
    return set(__func__, info, tolerance, &JacobiSettings::tolerance, usable_tolerance(tolerance));           \
  }                                                                                                           \
  cusolverStatus_t cusolverDnX##routine##SetMaxSweeps(routine##Info_t info, int max_sweeps) {                 \
    return set(__func__, info, max_sweeps, &JacobiSettings::max_sweeps, usable_sweeps(max_sweeps));           \
  }                                                                                                           \
  cusolverStatus_t cusolverDnX##routine##SetSortEig(routine##Info_t info, int sort) {                         \
    return set(__func__, info, sort, &JacobiSettings::sort, sort != 0);                                       \
  }

SHOAL_JACOBI_SETTINGS(Syevj, syevj)
SHOAL_JACOBI_SETTINGS(Gesvdj, gesvdj)
