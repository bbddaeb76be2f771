#include "call.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <omp.h>

#include <algorithm>
#include <future>
#include <memory>
#include <thread>

#include "contexts.hpp"
#include "interpreter.hpp"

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

void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// Owns all that the library uses, so that it can outlive the Python call. It is made and destroyed with the GIL.
class Call {
 public:
  Call(std::string_view name, const Entry& entry, const nb::list& arrays, const nb::tuple& core_ranks,
       const nb::dict& options, int device, void* stream, nb::handle allocate)
      : name_(name),
        entry_(entry),
        options_(options),
        settings_(settings_of(options)),
        on_cpu_(device == kCpu),
        allocate_(nb::borrow(allocate)),
        lease_(device, stream) {
    for (std::size_t k = 0; k < entry.operands; ++k) {
      if (arrays[k].is_none()) continue;
      arrays_[k] = nb::cast<Array>(arrays[k], false);
      batches_[k] = describe(arrays_[k], nb::cast<std::size_t>(core_ranks[k]));
      operands_[k] = &batches_[k];
    }
    info_ = nb::cast<Array>(arrays[entry.operands], false);
    lease_.context().set_cancel(is_cancelled, this);
    if (!allocate.is_none()) lease_.context().set_allocator({take, give_back, this});
  }

  // Whether one of LAPACK's routines, which cannot be polled, may take more than a few tenths of a second. The bound is
  // order 812 in float64, where even a Cholesky factorization takes a hundred times as long as starting a thread.
  bool has_large_matrices() const {
    constexpr double kLargeBytesTimesOrder = 0x1p32;
    double bytes = 0, order = 0;
    for (std::size_t k = 0; k < entry_.operands; ++k) {
      if (operands_[k] == nullptr) continue;
      const auto rows = double(batches_[k].rows), cols = double(batches_[k].cols);
      bytes = std::max(bytes, rows * cols * double(arrays_[k].itemsize()));
      order = std::max(order, std::min(rows, cols));
    }
    return on_cpu_ && bytes * order >= kLargeBytesTimesOrder;
  }

  // Needs no GIL.
  void compute() noexcept try {
    const Working working;
    auto* codes = static_cast<std::int32_t*>(const_cast<void*>(info_.data()));
    check_as(name_, entry_.call(lease_.context().get(), operands_, codes, settings_));
    std::int32_t failures = on_cpu_ ? 0 : 1;
    for (std::size_t k = 0, count = on_cpu_ ? info_.size() : 0; k < count; ++k) failures |= codes[k];
    may_have_failed_ = failures != 0;
  } catch (...) {
    keep(std::current_exception());
  }

  void cancel() { cancelled_ = true; }

  bool result() const {
    if (error_) std::rethrow_exception(error_);
    return may_have_failed_;
  }

 private:
  // The first exception is the cause of any others.
  void keep(const std::exception_ptr& error) {
    if (!error_) error_ = error;
  }
  static std::int32_t is_cancelled(void* user) {
    auto& self = *static_cast<Call*>(user);
    if (on_main_thread()) self.keep(with_gil(run_signal_handlers));
    return self.error_ != nullptr || self.cancelled_ || is_exiting();
  }
  static void* take(std::size_t bytes, void* /*stream*/, void* user) {
    auto& self = *static_cast<Call*>(user);
    const void* memory = nullptr;
    self.keep(with_gil([&] { memory = self.scratch_.emplace_back(nb::cast<Array>(self.allocate_(bytes))).data(); }));
    return const_cast<void*>(memory);
  }
  static void give_back(void* memory, std::size_t /*bytes*/, void* /*stream*/, void* user) {
    auto& self = *static_cast<Call*>(user);
    self.keep(with_gil([&] { std::erase_if(self.scratch_, [&](const Array& x) { return x.data() == memory; }); }));
  }

  std::string name_;
  const Entry& entry_;
  nb::dict options_;
  std::vector<Setting> settings_;
  bool on_cpu_, may_have_failed_ = true;
  Array arrays_[kMostOperands], info_;
  shoal_batch batches_[kMostOperands];
  const shoal_batch* operands_[kMostOperands] = {};
  nb::object allocate_;
  std::vector<Array> scratch_;
  Lease lease_;
  std::atomic<bool> cancelled_ = false;
  std::exception_ptr error_;
};

// Computes on another thread while this one attends to signals. If a handler raises while that thread is inside LAPACK,
// the call is left to it: it ends that routine, on results that nobody will see, and then frees everything.
bool compute_aside(std::unique_ptr<Call> call) {
  std::promise<void> computed;
  const std::future<void> done = computed.get_future();
  std::promise<std::unique_ptr<Call>> inheritance;
  std::thread([own = call.get(), threads = omp_get_max_threads(), computed = std::move(computed),
               heir = inheritance.get_future()]() mutable {
    omp_set_num_threads(threads);
    own->compute();
    computed.set_value();
    if (std::unique_ptr<Call> left = heir.get()) with_gil([&] { left.reset(); });
  }).detach();

  std::exception_ptr interruption;
  without_gil([&] {
    const auto ends_within = [&](int milliseconds) {
      return done.wait_for(std::chrono::milliseconds(milliseconds)) == std::future_status::ready;
    };
    while (!interruption && !ends_within(20)) interruption = with_gil(run_signal_handlers);
    if (interruption) call->cancel();
    inheritance.set_value(ends_within(100) ? nullptr : std::move(call));
  });
  if (interruption) std::rethrow_exception(interruption);
  return call->result();
}

}  // namespace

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
  auto call = std::make_unique<Call>(name, entry, arrays, core_ranks, options, device, reinterpret_cast<void*>(stream),
                                     allocate);
  if (call->has_large_matrices() && on_main_thread() && Py_IsInitialized() != 0) return compute_aside(std::move(call));
  without_gil([&] { call->compute(); });
  return call->result();
}

}  // namespace shoal::python
