// Puts the gates of all operators into PyTorch's dispatcher, and takes them out.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace shoal::python::patch {

// _shoal.attach_to_torch
void attach_to_torch(const std::string& path, bool gpu, const nanobind::callable& check_schema,
                     const nanobind::callable& get_kernel);
void detach_from_torch();

}  // namespace shoal::python::patch
