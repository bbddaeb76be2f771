#include "patch/array_gate.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <numeric>

#include "call.hpp"
#include "interpreter.hpp"
#include "patch/ledger.hpp"

namespace nb = nanobind;

namespace shoal::python::patch {
namespace {

// The first fields of PyArray_Descr and PyArrayObject, which are part of NumPy's ABI.
struct Descriptor {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
};

struct NumPyArray {
  PyObject head;
  char* data;
  int rank;
  const std::int64_t *lengths, *strides;
  PyObject* base;
  const Descriptor* descriptor;

  std::span<const std::int64_t> shape() const { return {lengths, static_cast<std::size_t>(rank)}; }
  bool holds_numbers() const { return std::string_view("fciub").find(descriptor->kind) != std::string_view::npos; }
  std::int64_t count() const {
    return std::accumulate(lengths, lengths + std::max(rank - 2, 0), std::int64_t{1}, std::multiplies());
  }
};

struct Gate {
  const Rule& rule;
  nb::object theirs, ours, array_type;
  int sides;
  bool complete;

  // That argument, or the first of a tuple such as (lu, pivots). Null if it is anything but an array.
  const NumPyArray* array(PyObject* given, int place) const {
    if (place < 0 || place >= Py_SIZE(given)) return nullptr;
    PyObject* x = PyTuple_GetItem(given, place);
    if ((PyTuple_Check(x) || PyList_Check(x)) && place == 0 && sides > 0 && Py_SIZE(x) == 2)
      x = PyTuple_Check(x) ? PyTuple_GetItem(x, 0) : PyList_GetItem(x, 0);
    return array_type.is(nb::handle(x).type()) ? reinterpret_cast<const NumPyArray*>(x) : nullptr;
  }

  const char* objection(const NumPyArray* a, const NumPyArray* b) const {
    if (a == nullptr) return "not a plain array by position";
    if (a->rank < 2) return "its arguments";
    if (!a->holds_numbers() || (b != nullptr && !b->holds_numbers())) return "its type";
    const std::int64_t rows = a->lengths[a->rank - 2], cols = a->lengths[a->rank - 1];
    const bool complex = a->descriptor->kind == 'c' || (b != nullptr && b->descriptor->kind == 'c');
    if (b == nullptr)
      return rule.objection(Work::of_matrices(a->count(), rows, cols, complete ? std::max(rows, cols) : 0), complex);
    const std::int64_t columns = b->rank < 2 ? 1 : b->lengths[b->rank - 1];
    return rule.objection(
        Work::of_matrices(a->count() * b->count() == 0 ? 0 : std::max(a->count(), b->count()), rows, cols, columns),
        complex);
  }
};

Line describe(const Rule& rule, const NumPyArray* a, const NumPyArray* b) {
  Line line = {rule.name, "CPU", "", "", ""};
  if (a == nullptr) return line;
  line.dtype = nb::cast<std::string>(nb::handle(a->descriptor->scalar_type).attr("__name__"));
  line.add_shape(a->shape());
  if (b != nullptr) line.add_shape(b->shape());
  return line;
}

PyObject* enter(PyObject* self, PyObject* given, PyObject* keywords) {
  const Gate& gate = *static_cast<const Gate*>(PyCapsule_GetPointer(self, nullptr));
  const NumPyArray *a = gate.array(given, 0), *b = gate.array(given, gate.sides);
  const auto call = [&](const nb::object& f) { return PyObject_Call(f.ptr(), given, keywords); };
  const char* objection = gate.objection(a, b);
  if (objection != nullptr && !is_reporting()) return call(gate.theirs);

  const Stopwatch watch;
  nb::object result, reason;
  if (objection == nullptr) {
    result = nb::steal(call(gate.ours));
    if (!result.is_valid()) return nullptr;
    if (PyUnicode_Check(result.ptr())) reason = result, objection = PyUnicode_AsUTF8AndSize(reason.ptr(), nullptr);
  }
  if (objection != nullptr) {
    result = nb::steal(call(gate.theirs));
  } else {
    count_served(gate.rule);
  }
  if (is_reporting()) {
    const double seconds = watch.seconds();
    Line line = describe(gate.rule, a, b);
    line.objection = objection == nullptr ? "" : objection;
    report(line, seconds);
  }
  return result.release().ptr();
}

PyMethodDef entrance = {"gate", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter)),
                        METH_VARARGS | METH_KEYWORDS, nullptr};

}  // namespace

nb::object make_gate(std::string_view name, nb::object theirs, nb::object ours, int sides, bool complete) {
  const Rule* rule = find_rule(name, false);
  if (rule == nullptr) throw nb::key_error(std::string(name).c_str());
  const nb::object array_type = nb::module_::import_("numpy").attr("ndarray");
  const nb::capsule gate(new Gate{*rule, std::move(theirs), std::move(ours), array_type, sides, complete},
                         [](void* x) noexcept { delete static_cast<Gate*>(x); });
  PyObject* function = PyCFunction_New(&entrance, gate.ptr());
  if (function == nullptr) throw nb::python_error();
  return nb::steal(function);
}

void compute(std::string_view entry_name, const nb::list& arrays, const nb::tuple& core_ranks,
             const nb::dict& options) {
  const Entry& entry = find_entry(entry_name);
  if (arrays.size() != entry.operands + 1) throw nb::value_error("the operation takes another number of arrays");
  Memory memory[kMostOperands + 1];
  Array views[kMostOperands];
  for (std::size_t k = 0; k < entry.operands; ++k) {
    views[k] = memory[k].open(arrays[k]);
    views[k].core = views[k].present ? nb::cast<std::size_t>(core_ranks[k]) : 0;
  }
  const Array info = memory[entry.operands].open(arrays[entry.operands]);
  const std::vector<Setting> given = settings_of(options);
  const std::int64_t count = std::reduce(info.shape.begin(), info.shape.end(), std::int64_t{1}, std::multiplies());

  Lease lease(kCpuWithoutLapack, nullptr);
  const Work work = Work::of_matrices(count, views[0].rows(), views[0].cols(), 0);
  if (const int threads = threads_beside_another_pool(work); threads != 0) lease.context().set_threads(threads);
  std::exception_ptr error;
  without_gil([&] {
    try {
      const Working working;
      call_entry(entry_name, entry, lease.context().get(), {views, entry.operands},
                 reinterpret_cast<std::int32_t*>(info.data), given);
    } catch (...) {
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace shoal::python::patch
