#include "xla.hpp"

#include <algorithm>
#include <cfenv>
#include <charconv>
#include <numeric>

#include "arrays.hpp"
#include "contexts.hpp"
#include "xla_abi.hpp"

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

// Shoal's type, or 0, and the bytes of an entry.
std::pair<shoal_dtype, std::int64_t> dtype_of(xla::Type type) {
  switch (type) {
    case xla::Type::kF32: return {SHOAL_FLOAT32, 4};
    case xla::Type::kF64: return {SHOAL_FLOAT64, 8};
    case xla::Type::kC64: return {SHOAL_COMPLEX64, 8};
    case xla::Type::kC128: return {SHOAL_COMPLEX128, 16};
    case xla::Type::kInt32: return {SHOAL_INT32, 4};
    default: return {0, 1};
  }
}

// A buffer is dense and row-major, and has as many batch axes as `batch`. Along one that is shorter than the call's,
// its matrices are all the same.
class Described {
 public:
  Array of(const xla::Buffer& buffer, std::span<const std::int64_t> batch) {
    const auto [dtype, item_bytes] = dtype_of(buffer.type);
    shape_.assign(buffer.lengths, buffer.lengths + buffer.rank);
    strides_.resize(shape_.size());
    std::exclusive_scan(shape_.rbegin(), shape_.rend(), strides_.rbegin(), std::int64_t{1}, std::multiplies());
    for (std::size_t axis = 0; axis < batch.size(); ++axis)
      if (shape_[axis] != batch[axis]) shape_[axis] = 1;
    return {.present = true,
            .data = static_cast<char*>(buffer.data),
            .dtype = dtype,
            .item_bytes = item_bytes,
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

const void* attribute(const xla::Attributes& all, std::string_view name, xla::AttributeKind kind) {
  for (std::int64_t k = 0; k < all.count; ++k)
    if (all.kinds[k] == kind && name == std::string_view(all.names[k]->data, all.names[k]->length))
      return all.values[k];
  throw Error(SHOAL_INVALID_VALUE, "the call lacks the attribute " + std::string(name));
}

std::string_view text(const xla::Attributes& all, std::string_view name) {
  const auto* found = static_cast<const xla::Text*>(attribute(all, name, xla::AttributeKind::kText));
  return {found->data, found->length};
}

template <class T>
T number(const xla::Attributes& all, std::string_view name) {
  const auto* found = static_cast<const xla::Scalar*>(attribute(all, name, xla::AttributeKind::kScalar));
  if (found->type != (std::is_same_v<T, bool> ? xla::Type::kBool : xla::Type::kInt64))
    throw Error(SHOAL_INVALID_VALUE, "the attribute " + std::string(name) + " has another type");
  return *static_cast<const T*>(found->value);
}

bool succeeded(const xla::Frame& frame, xla::Error* error) {
  xla::OldError old = {{sizeof old}, error};
  if (error != nullptr) frame.api->destroy_error(&old);
  return error == nullptr;
}

template <class T>
T ask(const xla::Frame& frame, xla::Error* (*function)(xla::Question<T>*)) {
  xla::Question<T> question = {{offsetof(xla::Question<T>, answer) + sizeof(T)}, frame.context, {}};
  if (!succeeded(frame, function(&question))) throw Error(SHOAL_DEVICE_ERROR, "XLA gave the call no GPU");
  return question.answer;
}

// Each chunk's scratch goes back at once. Held until the call ends, it would be far beyond the cap.
shoal_allocator allocator_of(xla::Frame& frame) {
  const auto take = [](std::size_t bytes, void* /*stream*/, void* user) -> void* {
    const auto& frame = *static_cast<const xla::Frame*>(user);
    xla::Allocation block = {{sizeof block}, frame.context, bytes, 16, nullptr};
    return succeeded(frame, frame.api->allocate(&block)) ? block.memory : nullptr;
  };
  const auto give_back = [](void* memory, std::size_t bytes, void* /*stream*/, void* user) {
    const auto& frame = *static_cast<const xla::Frame*>(user);
    xla::Release block = {{sizeof block}, frame.context, bytes, memory};
    succeeded(frame, frame.api->release(&block));
  };
  return {take, give_back, &frame};
}

// Bit k of `present` says that operand k has a buffer, and the bit after them that info has one. There are `depth`
// batch axes. Exported programs hold these attributes, so their meanings must stay.
void execute(xla::Frame& frame) {
  const xla::Attributes& attributes = frame.attributes;
  const Entry& entry = find_entry(text(attributes, "entry"));
  const auto present = number<std::int64_t>(attributes, "present");
  const bool gpu = number<bool>(attributes, "gpu");
  const xla::Buffers &inputs = frame.inputs, &results = frame.results;
  const xla::Buffer& last = *results.items[results.count - 1];
  const std::span batch(last.lengths, static_cast<std::size_t>(number<std::int64_t>(attributes, "depth")));
  Described described[kMostOperands];
  Array arrays[kMostOperands];
  std::int64_t next = 0;
  for (std::size_t k = 0; k < entry.operands; ++k) {
    if ((present >> k & 1) == 0) continue;
    arrays[k] = described[k].of(next < inputs.count ? *inputs.items[next] : *results.items[next - inputs.count], batch);
    ++next;
  }
  auto* info = (present >> entry.operands & 1) == 0 ? nullptr : static_cast<std::int32_t*>(last.data);
  const DefaultArithmetic arithmetic;
  Lease lease(gpu ? ask(frame, frame.api->device) : kCpu, gpu ? ask(frame, frame.api->stream) : nullptr);
  if (gpu) lease.context().set_allocator(allocator_of(frame));
  call_entry(text(attributes, "name"), entry, lease.context().get(), {arrays, entry.operands}, info,
             parse(text(attributes, "options")));
}

// XLA refuses a handler of a version after its own, or more than about a year before it.
void describe(xla::Metadata& metadata, const xla::Version& theirs) {
  metadata.version = {{sizeof(xla::Version)}, xla::kMajorVersion, std::min(theirs.minor, xla::kMinorVersion)};
  metadata.traits = 0, metadata.state_type = 0;
}

xla::Error* failure(const xla::Frame& frame, xla::Code code, const char* message) {
  xla::NewError error = {{offsetof(xla::NewError, code) + sizeof code}, message, code};
  return frame.api->create_error(&error);
}

xla::Error* handle(xla::Frame* frame) try {
  if (xla::Extension* first = frame->head.extension; first != nullptr && first->kind == xla::kMetadataQuery) {
    describe(*reinterpret_cast<xla::MetadataQuery*>(first)->answer, frame->api->version);
  } else {
    execute(*frame);
  }
  return nullptr;
} catch (const Error& error) {
  switch (error.status()) {
    case SHOAL_OUT_OF_MEMORY: return failure(*frame, xla::Code::kResourceExhausted, error.what());
    case SHOAL_INVALID_VALUE: return failure(*frame, xla::Code::kInvalidArgument, error.what());
    default: return failure(*frame, xla::Code::kInternal, error.what());
  }
} catch (const std::exception& error) {
  return failure(*frame, xla::Code::kInternal, error.what());
}

}  // namespace

void* xla_handler() { return reinterpret_cast<void*>(handle); }

}  // namespace shoal::python
