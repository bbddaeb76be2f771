// shoal._shoal: runs an operation on arrays that Python has converted and allocated. _shoal.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <set>

#include "call.hpp"
#include "contexts.hpp"
#include "entry.hpp"
#include "interpreter.hpp"
#include "patch/module.hpp"
#include "shoal/testing.h"
#include "shortcut.hpp"
#include "xla.hpp"

namespace nb = nanobind;

namespace shoal::python {
namespace {

// A scratch query checks a call's arguments without looking at any data.
void validate(std::string_view name, std::string_view entry_name, const nb::list& descriptions,
              const nb::dict& options) {
  const Entry& entry = find_entry(entry_name);
  if (descriptions.size() != entry.operands) throw nb::value_error("the operation takes another number of arrays");
  shoal_batch batches[kMostOperands];
  const shoal_batch* operands[kMostOperands] = {};
  for (std::size_t k = 0; k < entry.operands; ++k) {
    if (descriptions[k].is_none()) continue;
    const auto [dtype, rows, cols] = nb::cast<std::tuple<shoal_dtype, std::int64_t, std::int64_t>>(descriptions[k]);
    batches[k] = {nullptr, dtype, 0, rows, cols, cols, 1, 0, {}, {}};
    operands[k] = &batches[k];
  }
  Context context = Context::cpu();
  context.set_lapack([](const char* /*name*/, void* /*user*/) -> void* { return nullptr; }, nullptr);
  check(shoal_context_begin_scratch_query(context.get()));
  check_as(name, entry.call(context.get(), operands, nullptr, settings_of(options)));
}

// Floats in lists are left out. In Python, this search would take half as long as NumPy does to convert the lists.
void collect_leaf_types(nb::handle x, int depth, std::vector<nb::handle>& types) {
  constexpr int kMostAxes = 64;  // NumPy's limit
  PyObject* object = x.ptr();
  if (depth < kMostAxes && (PyList_Check(object) || PyTuple_Check(object))) {
    const auto get = PyList_Check(object) ? PyList_GetItem : PyTuple_GetItem;
    for (Py_ssize_t k = 0; k < Py_SIZE(object); ++k)
      if (PyObject* item = get(object, k); !PyFloat_CheckExact(item)) collect_leaf_types(item, depth + 1, types);
  } else if (std::ranges::none_of(types, [&](nb::handle type) { return type.is(x.type()); })) {
    types.push_back(x.type());
  }
}

std::vector<nb::handle> leaf_types(nb::handle x) {
  std::vector<nb::handle> types;
  collect_leaf_types(x, 0, types);
  return types;
}

void import_undisturbed(const std::string& name) {
  std::exception_ptr error;
  without_gil([&] { error = undisturbed([&] { nb::module_::import_(name.c_str()); }); });
  if (error) std::rethrow_exception(error);
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    switch (error.status()) {
      case SHOAL_INVALID_VALUE: return PyErr_SetString(PyExc_ValueError, error.what());
      case SHOAL_INVALID_TYPE: return PyErr_SetString(PyExc_TypeError, error.what());
      case SHOAL_OUT_OF_MEMORY: return PyErr_SetString(PyExc_MemoryError, error.what());
      default: return PyErr_SetString(PyExc_RuntimeError, error.what());
    }
  }
}

void set_threads(int threads) {
  Context::cpu().set_threads(threads);
  settings().threads = threads;
}

int get_threads() {
  std::int32_t threads = 0;
  check(shoal_context_get_threads(Context::cpu(settings().threads).get(), &threads));
  return threads;
}

void force(const char* methods, int isa, bool host_is_gpu) {
  // Another thread may still read the list before this one, so none is freed.
  static auto& lists = *new std::set<std::string>;
  check(shoal_testing_force(Context::cpu().get(), methods));
  check(shoal_testing_force_isa(Context::cpu().get(), isa));
  if (host_is_gpu && std::string_view(shoal_gpu_backend()) != "emulated")
    throw nb::value_error("only an emulated build runs GPU kernels on host memory");
  settings().methods = lists.emplace(methods).first->c_str(), settings().isa = isa,
  settings().host_is_gpu = host_is_gpu;
}

}  // namespace
}  // namespace shoal::python

NB_MODULE(_shoal, module) {
  using namespace shoal::python;
  using namespace nb::literals;
  nb::set_leak_warnings(false);  // a daemon thread keeps the function that it is in
  watch_for_exit();
  nb::register_exception_translator(translate);
  module.def("run", run, "name"_a, "entry"_a, "arrays"_a, "core_ranks"_a, "options"_a, "device"_a, "stream"_a,
             "allocate"_a.none());
  nb::class_<Shortcut>(module, "Shortcut").def(nb::init<nb::object>()).def("run", &Shortcut::run);
  module.attr("LARGE_BYTES_TIMES_ORDER") = kLargeBytesTimesOrder;
  patch::add_functions(module);
  module.def("validate", validate);
  module.def("leaf_types", leaf_types, "x"_a.none());
  module.def("import_undisturbed", import_undisturbed);
  module.def("is_working", is_any_thread_working);
  module.def("xla_handler", [] { return nb::capsule(xla_handler()); });
  module.def("set_scratch_cap", [](std::size_t bytes) { settings().scratch_cap = bytes; });
  module.def("get_scratch_cap", [] { return settings().scratch_cap.load(); });
  module.def("set_threads", set_threads);
  module.def("get_threads", get_threads);
  module.def("force", force, "methods"_a = "", "isa"_a = 0, "host_is_gpu"_a = false);
  module.def("last_path", [] { return last_path(); });
  module.def("version", shoal_version);
  module.def("gpu_backend", shoal_gpu_backend);
  module.def("gpu_count", shoal_gpu_count);
  module.def("cpu_instruction_set", shoal_cpu_instruction_set);
}
