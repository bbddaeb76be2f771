// The part of libtorch that patch() uses, looked up in the PyTorch that the process has loaded.
//
// Its stable C interface reads and makes tensors, and could register a kernel. But that kernel could not hand a call on
// to the one that it replaces, and exceptions would lose their types. So kernels use the dispatcher's own
// conventions. This file is the only one that knows their layouts, and `load` checks what can be checked.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/core.h"

namespace shoal::python::libtorch {

// `path` is that of the module torch._C. Throws std::runtime_error, naming what is missing or different.
void load(const std::string& path, bool gpu);

// Two more types for `OwnedTensor::empty`, beside those of shoal_dtype.
inline constexpr shoal_dtype kBytes = 0, kInt64 = SHOAL_INT32 + 1;

// Somebody else's at::Tensor.
class Tensor {
 public:
  explicit Tensor(void* handle) : handle_(handle) {}

  std::span<const std::int64_t> shape() const;
  const std::int64_t* strides() const;
  std::int64_t size() const;
  shoal_dtype dtype() const;  // 0 for any type that Shoal lacks
  int device() const;         // the index of a GPU, -1 for the CPU and -2 for any other
  const void* data() const;
  void* writable_data() const;
  bool is_contiguous() const;
  bool is_conjugated() const;
  bool is_negated() const;
  bool any() const;  // waits for a GPU
  void assign(Tensor from) const;
  void clear_negatives() const;
  void take_memory_of(Tensor other) const;  // with its shape and strides
  void* handle() const { return handle_; }

 private:
  void* handle_;
};

// c10::IValue: an argument or a result on the dispatcher's stack.
struct Value {
  void* payload;
  std::uint32_t tag;

  bool is_none() const { return tag == 0; }
  bool is_tensor() const { return tag == 1; }
  Tensor tensor() { return Tensor(&payload); }
  bool flag() const { return *reinterpret_cast<const bool*>(&payload); }
  std::string_view text() const;
  void destroy();
};
using Stack = std::vector<Value>;

// at::Tensor as an unboxed argument or result. A destructor makes a function return it through memory, as that one is.
struct Handle {
  void* impl;
  ~Handle() {}  // NOLINT(modernize-use-equals-default)
};

// PyTorch's are libstdc++'s, and so are the tuples of its results.
using Text = std::string_view;
using OptionalText = std::optional<Text>;
#ifdef __GLIBCXX__
inline constexpr bool kCanUnbox = true;
#else
inline constexpr bool kCanUnbox = false;
#endif

// c10::ConstantString
struct ConstantString {
  const void* virtual_functions;
  std::uint64_t references;
  const char* data;
  std::size_t size;
  char short_text[16];
};

// Shows unboxed arguments, of which one may be a text, as values that own nothing.
class Borrowed {
 public:
  Value operator()(const Handle& x) { return {x.impl, 1}; }
  Value operator()(bool x) {
    Value value = {nullptr, kOther};
    std::memcpy(&value.payload, &x, sizeof x);
    return value;
  }
  Value operator()(Text x) {
    text_.data = x.data(), text_.size = x.size();
    return {&text_, kOther};
  }
  Value operator()(std::optional<double> x) { return {nullptr, x ? kOther : 0}; }  // only whether it is given
  Value operator()(OptionalText x) { return x ? (*this)(*x) : Value{}; }

 private:
  static constexpr std::uint32_t kOther = ~0U;
  ConstantString text_;
};

class OwnedTensor : public Tensor {
 public:
  // Throws shoal::Error if there is no memory.
  static OwnedTensor empty(std::span<const std::int64_t> shape, const std::int64_t* strides, shoal_dtype dtype,
                           int device);
  static OwnedTensor transpose(Tensor x);
  static OwnedTensor adjoint(Tensor x);
  static OwnedTensor resolved(Tensor x);  // plain memory with the values of a conjugated or negated view

  Value release() &&;

 private:
  explicit OwnedTensor(void* handle) : Tensor(handle), owner_(handle) {}
  struct Delete {
    void operator()(void* handle) const;
  };
  std::unique_ptr<void, Delete> owner_;
};

int threads();
void* current_stream(int device);
// For that stream, if the device is a GPU and no graph is being captured.
void wait_for(int device) noexcept;

// The first fields of c10::KernelFunction.
struct Kernel {
  void* functor = nullptr;
  // Replaces its arguments, at the end of the stack, by its results.
  void (*boxed)(void* functor, const void* operation, std::uint64_t keys, Stack* stack) = nullptr;
  // Takes the functor, the keys and the arguments as C++ types. It may be null.
  void* unboxed = nullptr;

  // Of a result of torch.library.get_kernel, which must outlive this one.
  static Kernel inside(const void* python_object);
};

// torch::Library: kernels for one dispatch key, which hide ATen's own for its lifetime.
class Library {
 public:
  explicit Library(const char* key);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  void implement(const char* operation, const Kernel& kernel);

 private:
  void* handle_ = nullptr;
};

}  // namespace shoal::python::libtorch
