#include "patch/module.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <cmath>

#include "patch/array_gate.hpp"
#include "patch/ledger.hpp"
#include "patch/torch_attach.hpp"

namespace nb = nanobind;

namespace shoal::python::patch {
namespace {

const Rule& rule_named(std::string_view name, bool gpu) {
  const Rule* rule = find_rule(name, gpu);
  if (rule == nullptr) throw nb::key_error(std::string(name).c_str());
  return *rule;
}

const char* objection(std::string_view name, bool gpu, bool complex, std::int64_t count, std::int64_t rows,
                      std::int64_t cols, std::int64_t sides) {
  const char* reason = rule_named(name, gpu).objection(Work::of_matrices(count, rows, cols, sides), complex);
  return reason == nullptr ? "" : reason;
}

void note(const std::string& name, bool gpu, const std::string& dtype, const std::string& shapes,
          const std::string& reason) {
  if (reason.empty()) count_served(rule_named(name, gpu));
  if (is_reporting()) report({name, gpu ? "GPU" : "CPU", dtype, shapes, reason}, NAN);
}

nb::list take_lines() {
  nb::list lines;
  for (const auto& [x, tally] : take_report())
    lines.append(
        nb::make_tuple(nb::make_tuple(x.name, x.device, x.dtype, x.shapes, x.objection), tally.calls, tally.seconds));
  return lines;
}

}  // namespace

void add_functions(nb::module_& module) {
  using namespace nb::literals;
  module.def("gate", make_gate, "name"_a, "theirs"_a, "ours"_a, "sides"_a = -1, "complete"_a = false);
  module.def("compute_without_lapack", compute);
  module.def("attach_to_torch", attach_to_torch);
  module.def("detach_from_torch", detach_from_torch);
  module.def("objection", objection);
  module.def("overrule", overrule, "serve"_a.none());
  module.def("note_untimed_call", note);
  module.def("set_reporting", set_reporting);
  module.def("take_counts", take_counts);
  module.def("take_report", take_lines);
}

}  // namespace shoal::python::patch
