#pragma once

#include <nanobind/nanobind.h>

namespace shoal::python::patch {

// The functions of _shoal that patch() uses.
void add_functions(nanobind::module_& module);

}  // namespace shoal::python::patch
