#include "xla.hpp"

#ifdef SHOAL_XLA
#include <xla/ffi/api/ffi.h>

#include <cfenv>
#include <charconv>
#include <numeric>

#include "arrays.hpp"
#include "contexts.hpp"

namespace ffi = xla::ffi;

namespace shoal::python {
namespace {

// XLA's threads flush subnormal numbers to zero, and OpenMP's workers would inherit that.
class DefaultArithmetic {
 public:
  DefaultArithmetic() { std::fegetenv(&previous_), std::fesetenv(FE_DFL_ENV); }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&previous_); }

 private:
  std::fenv_t previous_ = {};
};

shoal_dtype dtype_of(ffi::DataType type) {
  switch (type) {
    case ffi::F32: return SHOAL_FLOAT32;
    case ffi::F64: return SHOAL_FLOAT64;
    case ffi::C64: return SHOAL_COMPLEX64;
    case ffi::C128: return SHOAL_COMPLEX128;
    case ffi::S32: return SHOAL_INT32;
    default: return 0;
  }
}

// A buffer is dense and row-major, and has as many batch axes as `batch`. Along one that is shorter than the call's,
// its matrices are all the same.
class Described {
 public:
  Array of(const ffi::AnyBuffer& buffer, std::span<const std::int64_t> batch) {
    shape_.assign(buffer.dimensions().begin(), buffer.dimensions().end());
    strides_.resize(shape_.size());
    std::exclusive_scan(shape_.rbegin(), shape_.rend(), strides_.rbegin(), std::int64_t{1}, std::multiplies());
    for (std::size_t axis = 0; axis < batch.size(); ++axis)
      if (shape_[axis] != batch[axis]) shape_[axis] = 1;
    return {.present = true,
            .data = static_cast<char*>(buffer.untyped_data()),
            .dtype = dtype_of(buffer.element_type()),
            .item_bytes = static_cast<std::int64_t>(ffi::ByteWidth(buffer.element_type())),
            .shape = shape_,
            .strides = strides_.data(),
            .core = shape_.size() - batch.size()};
  }

 private:
  std::vector<std::int64_t> shape_, strides_;
};

// Reads "name=value name=value".
std::vector<Setting> parse(std::string_view text) {
  std::vector<Setting> settings;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(' '));
    Setting& setting = settings.emplace_back(Setting{item.substr(0, item.find('=')), 0});
    std::from_chars(item.data() + setting.name.size() + 1, item.data() + item.size(), setting.value);
    text.remove_prefix(std::min(item.size() + 1, text.size()));
  }
  return settings;
}

// ffi::ScratchAllocator would hold every chunk's scratch until the call ends, far beyond the cap.
shoal_allocator allocator_of(ffi::Context& xla) {
  const auto take = [](std::size_t bytes, void* /*stream*/, void* user) -> void* {
    const auto& context = *static_cast<ffi::Context*>(user);
    XLA_FFI_DeviceMemory_Allocate_Args args = {
        XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE, nullptr, context.ctx(), bytes, 16, nullptr};
    XLA_FFI_Error* error = context.api()->XLA_FFI_DeviceMemory_Allocate(&args);
    if (error != nullptr) ffi::internal::DestroyError(context.api(), error);
    return error == nullptr ? args.data : nullptr;
  };
  const auto give_back = [](void* memory, std::size_t bytes, void* /*stream*/, void* user) {
    const auto& context = *static_cast<ffi::Context*>(user);
    XLA_FFI_DeviceMemory_Free_Args args = {XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE, nullptr, context.ctx(), bytes,
                                           memory};
    if (XLA_FFI_Error* error = context.api()->XLA_FFI_DeviceMemory_Free(&args))
      ffi::internal::DestroyError(context.api(), error);
  };
  return {take, give_back, &xla};
}

// Bit k of `present` says that operand k has a buffer, and the bit after them that info has one. There are `depth`
// batch axes. Exported programs hold these attributes, so their meanings must stay.
ffi::Error execute(ffi::Context xla, ffi::RemainingArgs inputs, ffi::RemainingRets results, std::string_view name,
                   std::string_view entry_name, std::string_view options, std::int64_t present, std::int64_t depth,
                   bool gpu) try {
  const Entry& entry = find_entry(entry_name);
  const ffi::AnyBuffer last = **results.get<ffi::AnyBuffer>(results.size() - 1);
  const std::span batch(last.dimensions().begin(), static_cast<std::size_t>(depth));
  Described described[kMostOperands];
  Array arrays[kMostOperands];
  for (std::size_t k = 0, next = 0; k < entry.operands; ++k) {
    if ((present >> k & 1) == 0) continue;
    const bool input = next < inputs.size();
    arrays[k] = described[k].of(
        input ? *inputs.get<ffi::AnyBuffer>(next) : **results.get<ffi::AnyBuffer>(next - inputs.size()), batch);
    ++next;
  }
  auto* info = (present >> entry.operands & 1) == 0 ? nullptr : static_cast<std::int32_t*>(last.untyped_data());
  const DefaultArithmetic arithmetic;
  Lease lease(gpu ? *xla.get<ffi::DeviceOrdinal>() : kCpu, gpu ? *xla.get<ffi::PlatformStream<void*>>() : nullptr);
  if (gpu) lease.context().set_allocator(allocator_of(xla));
  call_entry(name, entry, lease.context().get(), {arrays, entry.operands}, info, parse(options));
  return ffi::Error::Success();
} catch (const Error& error) {
  const bool full = error.status() == SHOAL_OUT_OF_MEMORY, invalid = error.status() == SHOAL_INVALID_VALUE;
  using Code = ffi::ErrorCode;
  return {full ? Code::kResourceExhausted : (invalid ? Code::kInvalidArgument : Code::kInternal), error.what()};
} catch (const std::exception& error) {
  return ffi::Error::Internal(error.what());
}

XLA_FFI_DEFINE_HANDLER(kHandler, execute,
                       ffi::Ffi::Bind()
                           .Ctx<ffi::Context>()
                           .RemainingArgs()
                           .RemainingRets()
                           .Attr<std::string_view>("name")
                           .Attr<std::string_view>("entry")
                           .Attr<std::string_view>("options")
                           .Attr<std::int64_t>("present")
                           .Attr<std::int64_t>("depth")
                           .Attr<bool>("gpu"));

}  // namespace

void* xla_handler() { return reinterpret_cast<void*>(kHandler); }

}  // namespace shoal::python
#else
void* shoal::python::xla_handler() { return nullptr; }
#endif
