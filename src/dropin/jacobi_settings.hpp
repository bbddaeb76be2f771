// The contents of a syevjInfo_t or gesvdjInfo_t, noted as they pass on their way to the vendor. The objects stay the
// vendor's own, since the calls that are passed on need them.
#pragma once

#include "vendor.hpp"

namespace shoal::dropin {

struct JacobiSettings {
  double tolerance = 0;
  int max_sweeps = 100;
  bool sort = true;
  // Whether Shoal served the latest call on one matrix, of which the vendor then has no sweeps or residual to report.
  bool latest_was_direct = false;

  // With ample sweeps the settings ask only that the tolerance be met, and Shoal's fastest method meets any.
  bool has_ample_sweeps() const { return max_sweeps >= 10; }
  bool needs_jacobi() const { return !has_ample_sweeps() || !sort; }

  template <class Options>
  Options options() const {
    Options result = {};
    result.struct_size = sizeof result;
    if (needs_jacobi()) result.tol = tolerance, result.max_sweeps = max_sweeps, result.unsorted = !sort;
    return result;
  }
};

// Null for an object that was not created through the drop-in.
JacobiSettings* settings_of(const void* object);
// A program that limits the sweeps on one matrix looks at the sweeps and the residual, which only the vendor reports.
inline bool allows_direct_method(const void* object) {
  const JacobiSettings* settings = settings_of(object);
  return settings != nullptr && settings->has_ample_sweeps();
}

int create_settings(Original& original, void** object);
int destroy_settings(Original& original, void* object);
int set_tolerance(Original& original, void* object, double tolerance);
int set_max_sweeps(Original& original, void* object, int sweeps);
int set_sorting(Original& original, void* object, int sort);
int get_residual(Original& original, void* handle, void* object, double* residual);
int get_sweeps(Original& original, void* handle, void* object, int* sweeps);

}  // namespace shoal::dropin

#define SHOAL_SETTINGS_FUNCTION(vendor, name, parameters, handler, ...) \
  extern "C" SHOAL_API int name parameters {                            \
    static Original original(vendor, #name);                            \
    return handler(original, __VA_ARGS__);                              \
  }

// The row of a table of routines for one kind of object.
#define SETTINGS(vendor, prefix, Kind, kind)                                                                           \
  SHOAL_SETTINGS_FUNCTION(vendor, prefix##Create##Kind##Info, (void** object), create_settings, object)                \
  SHOAL_SETTINGS_FUNCTION(vendor, prefix##Destroy##Kind##Info, (void* object), destroy_settings, object)               \
  SHOAL_SETTINGS_FUNCTION(vendor, prefix##X##kind##SetTolerance, (void* object, double x), set_tolerance, object, x)   \
  SHOAL_SETTINGS_FUNCTION(vendor, prefix##X##kind##SetMaxSweeps, (void* object, int x), set_max_sweeps, object, x)     \
  SHOAL_SETTINGS_FUNCTION(vendor, prefix##X##kind##SetSortEig, (void* object, int x), set_sorting, object, x)          \
  SHOAL_SETTINGS_FUNCTION(vendor, prefix##X##kind##GetResidual, (void* handle, void* object, double* x), get_residual, \
                          handle, object, x)                                                                           \
  SHOAL_SETTINGS_FUNCTION(vendor, prefix##X##kind##GetSweeps, (void* handle, void* object, int* x), get_sweeps,        \
                          handle, object, x)
