#include "xla.hpp"

#ifdef SHOAL_XLA
#include <xla/ffi/api/ffi.h>

#include <cfenv>
#include <charconv>

#include "contexts.hpp"
#include "entry.hpp"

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

// Buffers are dense, row-major and of one batch shape, so their batch axes merge into one.
shoal_batch describe(const ffi::AnyBuffer& buffer, const ffi::AnyBuffer& info) {
  const auto shape = buffer.dimensions();
  const std::size_t rank = info.dimensions().size();
  const std::int64_t rows = shape.size() > rank ? shape[rank] : 1, cols = shape.size() > rank + 1 ? shape.back() : 1;
  const auto count = static_cast<std::int64_t>(info.element_count());
  return {buffer.untyped_data(), dtype_of(buffer.element_type()), 0, rows, cols, cols, 1, 1, {count}, {rows * cols}};
}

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

// Bit k of `present` says that operand k has a buffer. The last result is info.
ffi::Error execute(ffi::Context xla, ffi::RemainingArgs inputs, ffi::RemainingRets results, std::string_view name,
                   std::string_view entry_name, std::string_view options, std::int64_t present, bool gpu) try {
  const Entry& entry = find_entry(entry_name);
  const ffi::AnyBuffer info = **results.get<ffi::AnyBuffer>(results.size() - 1);
  shoal_batch batches[kMostOperands];
  const shoal_batch* operands[kMostOperands] = {};
  for (std::size_t k = 0, next = 0; k < entry.operands; ++k) {
    if ((present >> k & 1) == 0) continue;
    const bool input = next < inputs.size();
    batches[k] =
        describe(input ? *inputs.get<ffi::AnyBuffer>(next) : **results.get<ffi::AnyBuffer>(next - inputs.size()), info);
    operands[k] = &batches[k], ++next;
  }
  const DefaultArithmetic arithmetic;
  Lease lease(gpu ? *xla.get<ffi::DeviceOrdinal>() : kCpu, gpu ? *xla.get<ffi::PlatformStream<void*>>() : nullptr);
  if (gpu) lease.context().set_allocator(allocator_of(xla));
  check_as(name, entry.call(lease.context().get(), operands, static_cast<std::int32_t*>(info.untyped_data()),
                            parse(options)));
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
                           .Attr<bool>("gpu"));

}  // namespace

void* xla_handler() { return reinterpret_cast<void*>(kHandler); }

}  // namespace shoal::python
#else
void* shoal::python::xla_handler() { return nullptr; }
#endif
