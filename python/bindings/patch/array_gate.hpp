// Stands in place of a function on NumPy's arrays, and hands each call to Shoal or on to that function. In Python this
// choice would take a tenth of the time of one small matrix.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace shoal::python::patch {

// _shoal.gate
nanobind::object make_gate(std::string_view name, nanobind::object theirs, nanobind::object ours, int sides,
                           bool complete);

// _shoal.compute_without_lapack
void compute(std::string_view entry, const nanobind::list& arrays, const nanobind::tuple& core_ranks,
             const nanobind::dict& options);

}  // namespace shoal::python::patch
