// A call on NumPy arrays that need no conversion, from its plan to its results. In Python those steps would take
// several times as long as one small matrix.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace shoal::python {

// _shoal.Shortcut
class Shortcut {
 public:
  explicit Shortcut(nanobind::object planner);

  nanobind::object run(std::string_view name, std::string_view entry, nanobind::handle inputs,
                       const nanobind::dict& options, bool check);

 private:
  nanobind::object empty(nanobind::handle shape, nanobind::handle dtype) const;

  nanobind::object planner_, array_type_, empty_;
  nanobind::dict plans_;
};

}  // namespace shoal::python
