// shoal._shoal: runs an operation on arrays that Python has converted and allocated. _shoal.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "contexts.hpp"
#include "entry.hpp"
#include "shoal/testing.h"
#include "xla.hpp"

namespace nb = nanobind;

namespace shoal::python {
namespace {

using Array = nb::ndarray<nb::ro>;

shoal_dtype dtype_of(const Array& array) {
  const auto type = array.dtype();
  if (type == nb::dtype<float>()) return SHOAL_FLOAT32;
  if (type == nb::dtype<double>()) return SHOAL_FLOAT64;
  if (type == nb::dtype<std::int32_t>()) return SHOAL_INT32;
  const bool complex = type.code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex);
  return complex && type.bits == 64 ? SHOAL_COMPLEX64 : (complex && type.bits == 128 ? SHOAL_COMPLEX128 : 0);
}

// The last `core` axes are those of a matrix, a vector or a number.
shoal_batch describe(const Array& array, std::size_t core) {
  const std::size_t rank = array.ndim() - core;
  if (array.ndim() < core || rank > SHOAL_MAX_BATCH_RANK)
    throw nb::value_error("an operand has too few or too many axes");
  shoal_batch batch = {const_cast<void*>(array.data()), dtype_of(array), 0, 1, 1, 1, 1, std::int64_t(rank), {}, {}};
  for (std::size_t axis = 0; axis < rank; ++axis)
    batch.batch_shape[axis] = std::int64_t(array.shape(axis)), batch.batch_strides[axis] = array.stride(axis);
  if (core > 0) batch.rows = std::int64_t(array.shape(rank)), batch.row_stride = array.stride(rank);
  if (core > 1) batch.cols = std::int64_t(array.shape(rank + 1)), batch.col_stride = array.stride(rank + 1);
  return batch;
}

// Calls into Python while the GIL is released, and keeps the first exception for afterwards.
class Callbacks {
 public:
  Callbacks(Context& context, nb::handle allocate) : allocate_(allocate) {
    context.set_cancel(interrupted, this);
    if (!allocate.is_none()) context.set_allocator({take, give_back, this});
  }
  void rethrow() {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  template <class F>
  void with_gil(F f) noexcept {
    const nb::gil_scoped_acquire gil;
    try {
      f();
    } catch (...) {
      if (!error_) error_ = std::current_exception();
    }
  }
  static std::int32_t interrupted(void* user) {
    auto& self = *static_cast<Callbacks*>(user);
    self.with_gil([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    return self.error_ != nullptr;
  }
  static void* take(std::size_t bytes, void* /*stream*/, void* user) {
    auto& self = *static_cast<Callbacks*>(user);
    void* memory = nullptr;
    self.with_gil(
        [&] { memory = const_cast<void*>(self.held_.emplace_back(nb::cast<Array>(self.allocate_(bytes))).data()); });
    return memory;
  }
  static void give_back(void* memory, std::size_t /*bytes*/, void* /*stream*/, void* user) {
    auto& self = *static_cast<Callbacks*>(user);
    self.with_gil([&] { std::erase_if(self.held_, [&](const Array& array) { return array.data() == memory; }); });
  }

  nb::handle allocate_;
  std::vector<Array> held_;
  std::exception_ptr error_;
};

std::vector<Setting> settings_of(const nb::dict& options) {
  std::vector<Setting> settings;
  for (const auto [key, value] : options)
    settings.push_back({nb::cast<std::string_view>(key), nb::cast<double>(value)});
  return settings;
}

bool run(std::string_view name, std::string_view entry_name, const nb::list& arrays, const nb::tuple& core_ranks,
         const nb::dict& options, int device, std::uintptr_t stream, nb::handle allocate) {
  const Entry& entry = find_entry(entry_name);
  if (arrays.size() != entry.operands + 1) throw nb::value_error("the operation takes another number of arrays");
  Array held[kMostOperands];
  shoal_batch batches[kMostOperands];
  const shoal_batch* operands[kMostOperands] = {};
  for (std::size_t k = 0; k < entry.operands; ++k) {
    if (arrays[k].is_none()) continue;
    held[k] = nb::cast<Array>(arrays[k], false);
    batches[k] = describe(held[k], nb::cast<std::size_t>(core_ranks[k]));
    operands[k] = &batches[k];
  }
  const auto info = nb::cast<Array>(arrays[entry.operands], false);
  auto* codes = static_cast<std::int32_t*>(const_cast<void*>(info.data()));
  const std::vector<Setting> settings = settings_of(options);

  Lease lease(device, reinterpret_cast<void*>(stream));
  Callbacks callbacks(lease.context(), allocate);
  shoal_status status = SHOAL_OK;
  std::int32_t failures = device == kCpu ? 0 : 1;
  {
    const nb::gil_scoped_release unlocked;
    status = entry.call(lease.context().get(), operands, codes, settings);
    for (std::size_t k = 0, count = status == SHOAL_OK && device == kCpu ? info.size() : 0; k < count; ++k)
      failures |= codes[k];
  }
  if (status != SHOAL_OK) callbacks.rethrow();
  check_as(name, status);
  return failures != 0;
}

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

void force(int way, int isa, bool host_is_gpu) {
  check(shoal_testing_force(Context::cpu().get(), way, isa));
  if (host_is_gpu && std::string_view(shoal_gpu_backend()) != "emulated")
    throw nb::value_error("only an emulated build runs GPU kernels on host memory");
  settings().way = way, settings().isa = isa, settings().host_is_gpu = host_is_gpu;
}

}  // namespace
}  // namespace shoal::python

NB_MODULE(_shoal, module) {
  using namespace shoal::python;
  using namespace nb::literals;
  nb::register_exception_translator(translate);
  module.def("run", run, "name"_a, "entry"_a, "arrays"_a, "core_ranks"_a, "options"_a, "device"_a, "stream"_a,
             "allocate"_a.none());
  module.def("validate", validate);
  module.def("xla_handler",
             [] { return xla_handler() == nullptr ? nb::none() : nb::object(nb::capsule(xla_handler())); });
  module.def("set_threads", set_threads);
  module.def("get_threads", get_threads);
  module.def("force", force, "way"_a = 0, "isa"_a = 0, "host_is_gpu"_a = false);
  module.def("last_path", [] { return last_path(); });
  module.def("version", shoal_version);
  module.def("gpu_backend", shoal_gpu_backend);
  module.def("gpu_count", shoal_gpu_count);
  module.def("cpu_instruction_set", shoal_cpu_instruction_set);
}
