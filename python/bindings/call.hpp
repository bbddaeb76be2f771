// One call of the C ABI on Python's arrays: without the GIL, and so that a signal handler's exception ends it.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "entry.hpp"

namespace shoal::python {

// The names stay those of `options`.
std::vector<Setting> settings_of(const nanobind::dict& options);

// _shoal.run
bool run(std::string_view name, std::string_view entry_name, const nanobind::list& arrays,
         const nanobind::tuple& core_ranks, const nanobind::dict& options, int device, std::uintptr_t stream,
         nanobind::handle allocate);

}  // namespace shoal::python
