#include "call.hpp"

#include <nanobind/stl/string_view.h>
#include <omp.h>

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "interpreter.hpp"

namespace nb = nanobind;

namespace shoal::python {
namespace {

constexpr std::size_t kSlabBytes = 512 << 10;

void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

std::vector<Setting> settings_of(const nb::dict& options) {
  std::vector<Setting> settings;
  for (const auto [key, value] : options)
    settings.push_back({nb::cast<std::string_view>(key), nb::cast<double>(value)});
  return settings;
}

Call::Call(std::string_view name, std::string_view entry, const nb::dict& options, int device, void* stream,
           nb::handle allocate)
    : name_(name),
      entry_(find_entry(entry)),
      options_(options),
      settings_(settings_of(options)),
      on_cpu_(device == kCpu),
      allocate_(nb::borrow(allocate)),
      lease_(device, stream) {
  lease_.context().set_cancel(is_cancelled, this);
  if (!allocate.is_none()) lease_.context().set_allocator({take, give_back, this});
}

void Call::set_core_ranks(const nb::tuple& ranks) {
  for (std::size_t k = 0; k < operands(); ++k) {
    if (!arrays_[k].present) continue;
    arrays_[k].core = nb::cast<std::size_t>(ranks[k]);
    if (arrays_[k].shape.size() < arrays_[k].core) throw nb::value_error("an operand has too few axes");
  }
}

void Call::hold_info(nb::handle info) {
  const Array codes = info_.open(info);
  std::size_t count = codes.present ? 1 : 0;
  for (const std::int64_t length : codes.shape) count *= static_cast<std::size_t>(length);
  codes_ = {reinterpret_cast<std::int32_t*>(codes.data), count};
}

bool Call::has_large_matrices() const {
  double bytes = 0, order = 0;
  for (const Array& x : std::span(arrays_, operands())) {
    bytes = std::max(bytes, double(x.rows()) * double(x.cols()) * double(x.item_bytes));
    order = std::max(order, double(std::min(x.rows(), x.cols())));
  }
  return on_cpu_ && bytes * order >= kLargeBytesTimesOrder;
}

bool Call::finish(std::unique_ptr<Call> call) {
  if (call->has_large_matrices() && on_main_thread() && Py_IsInitialized() != 0) return compute_aside(std::move(call));
  without_gil([&] { call->compute(); });
  return call->result();
}

// Needs no GIL.
void Call::compute() noexcept try {
  const Working working;
  call_entry(name_, entry_, lease_.context().get(), {arrays_, operands()}, codes_.data(), settings_);
  std::int32_t failures = on_cpu_ || codes_.empty() ? 0 : 1;
  for (const std::int32_t code : codes_.first(on_cpu_ ? codes_.size() : 0)) failures |= code;
  may_have_failed_ = failures != 0;
} catch (...) {
  keep(std::current_exception());
}

// Computes on another thread while this one attends to signals. If a handler raises while that thread is inside LAPACK,
// the call is left to it: it ends that routine, on results that nobody will see, and then frees everything.
bool Call::compute_aside(std::unique_ptr<Call> call) {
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
    if (interruption) call->cancelled_ = true;
    inheritance.set_value(ends_within(100) ? nullptr : std::move(call));
  });
  if (interruption) std::rethrow_exception(interruption);
  return call->result();
}

bool Call::result() const {
  if (error_) std::rethrow_exception(error_);
  return may_have_failed_;
}

// The first exception is the cause of any others.
void Call::keep(const std::exception_ptr& error) {
  if (!error_) error_ = error;
}

std::int32_t Call::is_cancelled(void* user) {
  auto& self = *static_cast<Call*>(user);
  if (on_main_thread()) self.keep(with_gil(run_signal_handlers));
  return self.error_ != nullptr || self.cancelled_ || is_exiting();
}

// Small blocks are cut from one that lasts as long as the call. Each of Python's takes longer than a launch.
void* Call::take(std::size_t bytes, void* /*stream*/, void* user) {
  auto& self = *static_cast<Call*>(user);
  if (bytes > kSlabBytes / 8 || python::settings().scratch_cap < 64 * kSlabBytes ||
      self.slab_used_ + bytes > kSlabBytes)
    return self.allocate(bytes);
  if (self.slab_ == nullptr) self.slab_ = self.allocate(kSlabBytes);
  return self.slab_ == nullptr ? nullptr : self.slab_ + std::exchange(self.slab_used_, self.slab_used_ + bytes);
}

char* Call::allocate(std::size_t bytes) {
  const void* memory = nullptr;
  keep(with_gil([&] { memory = scratch_.emplace_back(nb::cast<nb::ndarray<nb::ro>>(allocate_(bytes))).data(); }));
  return static_cast<char*>(const_cast<void*>(memory));
}

void Call::give_back(void* memory, std::size_t /*bytes*/, void* /*stream*/, void* user) {
  auto& self = *static_cast<Call*>(user);
  if (std::less_equal<void*>()(self.slab_, memory) && std::less<void*>()(memory, self.slab_ + self.slab_used_)) return;
  self.keep(with_gil([&] { std::erase_if(self.scratch_, [&](const auto& x) { return x.data() == memory; }); }));
}

bool run(std::string_view name, std::string_view entry, const nb::list& arrays, const nb::tuple& core_ranks,
         const nb::dict& options, int device, std::uintptr_t stream, nb::handle allocate) {
  auto call = std::make_unique<Call>(name, entry, options, device, reinterpret_cast<void*>(stream), allocate);
  if (arrays.size() != call->operands() + 1) throw nb::value_error("the operation takes another number of arrays");
  for (std::size_t k = 0; k < call->operands(); ++k) call->hold(k, arrays[k]);
  call->set_core_ranks(core_ranks);
  call->hold_info(arrays[call->operands()]);
  return Call::finish(std::move(call));
}

}  // namespace shoal::python
