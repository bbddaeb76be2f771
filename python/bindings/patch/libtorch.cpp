#include "patch/libtorch.hpp"

#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "shoal/core.hpp"

namespace nb = nanobind;

namespace shoal::python::libtorch {
namespace {

// std::optional<c10::impl::CppSignature>, when it is empty.
struct NoSignature {
  const void* type = nullptr;
  bool present = false;
};

// Room for a C++ object that only libtorch looks into. Zeros are null for any member that a version adds.
struct Room {
  std::array<void*, 64> words = {};
};

// c10::WarningHandler
struct Silence {
  virtual ~Silence() = default;
  virtual void process(const void* /*warning*/) {}
};

template <class T>
using Getter = std::int32_t (*)(void*, T*);

struct Functions {
  Getter<std::int64_t> rank, size;
  Getter<const std::int64_t*> shape, strides;
  Getter<std::int32_t> dtype, device_type, device_index;
  Getter<const void*> data;
  Getter<void*> writable_data;
  Getter<bool> is_contiguous;
  Getter<Value*> box_tensor;
  std::int32_t (*box_text)(const char*, Value**);
  std::int32_t (*empty)(std::int64_t, const std::int64_t*, const std::int64_t*, std::int32_t, std::int32_t,
                        std::int32_t, void**);
  std::int32_t (*delete_tensor)(void*), (*delete_value)(Value*), (*delete_library)(void*);
  std::int32_t (*threads)(std::uint32_t*);
  std::int32_t (*new_library)(const char*, const char*, const char*, std::uint32_t, void**);

  bool (*is_conj)(void*), (*is_neg)(void*), (*is_nonzero)(void*);
  Handle (*any)(void*), (*transpose)(void*), (*adjoint)(void*), (*resolve_conj)(void*), (*resolve_neg)(void*);
  void* (*copy)(void*, void*, bool), *(*set)(void*, void*), *(*relu)(void*);
  void (*new_function)(Room*, Room* kernel, NoSignature, Room* schema), (*delete_function)(Room*);
  void* (*implement)(void*, const char*, Room*, int);
  void* (*get_warning_handler)();
  void (*set_warning_handler)(void*);

  std::int32_t (*stream)(std::int32_t, void**);
  int (*is_capturing)(void*, int*), (*synchronize)(void*);
} torch;

std::array<std::int32_t, kInt64 + 1> dtypes;  // by shoal_dtype
std::int32_t cpu_type, gpu_type;

void expect_success(std::int32_t status) {
  if (status != 0) throw Error(SHOAL_INTERNAL_ERROR, "patch: PyTorch refused a tensor");
}

template <class T>
T get(Getter<T> getter, void* handle) {
  T value = {};
  expect_success(getter(handle, &value));
  return value;
}

void check_layouts() {
  const OwnedTensor probe = OwnedTensor::empty({}, nullptr, SHOAL_FLOAT32, -1);
  Value *tensor = get(torch.box_tensor, probe.handle()), *text = nullptr;
  expect_success(torch.box_text("probe", &text));
  const auto& string = *static_cast<const ConstantString*>(text->payload);
  const bool known = tensor->is_tensor() && tensor->payload == *static_cast<void**>(probe.handle()) &&
                     string.data == string.short_text && text->text() == "probe";
  torch.delete_value(tensor), torch.delete_value(text);
  if (!known) throw std::runtime_error("its c10::IValue has another layout");
}

}  // namespace

void load(const std::string& path, bool gpu) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) throw std::runtime_error(path + " is not loaded");
  const auto find = [&]<class F>(F& function, const std::string& name) {
    function = reinterpret_cast<F>(dlsym(library, name.c_str()));
    if (function == nullptr) throw std::runtime_error("it lacks " + name);
  };
  const auto constant = [&](const std::string& name) {
    std::int32_t (*function)() = nullptr;
    find(function, "aoti_torch_" + name);
    return function();
  };
  // at::native::NAME(const at::Tensor&). Through the dispatcher, a conjugated view would be copied first.
  const auto find_unary = [&](auto& function, const std::string& name) {
    find(function, "_ZN2at6native" + std::to_string(name.size()) + name + "ERKNS_6TensorE");
  };

  find(torch.rank, "aoti_torch_get_dim");
  find(torch.size, "aoti_torch_get_numel");
  find(torch.shape, "aoti_torch_get_sizes");
  find(torch.strides, "aoti_torch_get_strides");
  find(torch.dtype, "aoti_torch_get_dtype");
  find(torch.device_type, "aoti_torch_get_device_type");
  find(torch.device_index, "aoti_torch_get_device_index");
  find(torch.data, "torch_get_const_data_ptr");
  find(torch.writable_data, "torch_get_mutable_data_ptr");
  find(torch.is_contiguous, "aoti_torch_is_contiguous");
  find(torch.box_tensor, "aoti_torch_tensor_to_ivalue");
  find(torch.box_text, "aoti_torch_str_to_ivalue");
  find(torch.empty, "aoti_torch_empty_strided");
  find(torch.delete_tensor, "aoti_torch_delete_tensor_object");
  find(torch.delete_value, "aoti_torch_delete_c10_value_object");
  find(torch.delete_library, "aoti_torch_delete_library_object");
  find(torch.threads, "torch_get_num_threads");
  find(torch.new_library, "aoti_torch_library_init_impl");
  dtypes = {constant("dtype_uint8"),     constant("dtype_float32"),    constant("dtype_float64"),
            constant("dtype_complex64"), constant("dtype_complex128"), constant("dtype_int32"),
            constant("dtype_int64")};
  cpu_type = constant("device_type_cpu"), gpu_type = constant("device_type_cuda");

  // A mangled name holds the function's parameters, so a version that changes them lacks it.
  find_unary(torch.is_conj, "is_conj");
  find_unary(torch.is_neg, "is_neg");
  find_unary(torch.is_nonzero, "is_nonzero");
  find(torch.any, "_ZN2at4_ops3any4callERKNS_6TensorE");
  find_unary(torch.transpose, "mT");
  find_unary(torch.adjoint, "mH");
  find_unary(torch.resolve_conj, "resolve_conj");
  find_unary(torch.resolve_neg, "resolve_neg");
  find(torch.copy, "_ZN2at4_ops5copy_4callERNS_6TensorERKS2_b");
  find(torch.set, "_ZN2at4_ops18set__source_Tensor4callERNS_6TensorERKS2_");
  find(torch.relu, "_ZN2at4_ops5relu_4callERNS_6TensorE");
  find(torch.new_function,
       "_ZN5torch11CppFunctionC1EN3c1014KernelFunctionESt8optionalINS1_4impl12CppSignatureEE"
       "St10unique_ptrINS1_14FunctionSchemaESt14default_deleteIS8_EE");
  find(torch.delete_function, "_ZN5torch11CppFunctionD1Ev");
  find(torch.implement, "_ZNR5torch7Library5_implEPKcONS_11CppFunctionENS_17_RegisterOrVerifyE");
  find(torch.get_warning_handler, "_ZN3c1012WarningUtils19get_warning_handlerEv");
  find(torch.set_warning_handler, "_ZN3c1012WarningUtils19set_warning_handlerEPNS_14WarningHandlerE");

  if (gpu) {
    const std::string runtime = shoal_gpu_backend();
    find(torch.stream, "aoti_torch_get_current_cuda_stream");
    find(torch.is_capturing, runtime + "StreamIsCapturing");
    find(torch.synchronize, runtime + "StreamSynchronize");
  }
  check_layouts();
}

std::span<const std::int64_t> Tensor::shape() const {
  return {get(torch.shape, handle_), static_cast<std::size_t>(get(torch.rank, handle_))};
}

const std::int64_t* Tensor::strides() const { return get(torch.strides, handle_); }

std::int64_t Tensor::size() const { return get(torch.size, handle_); }

shoal_dtype Tensor::dtype() const {
  const auto* found = std::ranges::find(dtypes, get(torch.dtype, handle_));
  return found >= &dtypes[kInt64] ? 0 : static_cast<shoal_dtype>(found - dtypes.begin());
}

int Tensor::device() const {
  const std::int32_t type = get(torch.device_type, handle_);
  return type == gpu_type ? get(torch.device_index, handle_) : (type == cpu_type ? -1 : -2);
}

const void* Tensor::data() const { return get(torch.data, handle_); }

void* Tensor::writable_data() const { return get(torch.writable_data, handle_); }

bool Tensor::is_contiguous() const { return get(torch.is_contiguous, handle_); }

bool Tensor::is_conjugated() const { return torch.is_conj(handle_); }

bool Tensor::is_negated() const { return torch.is_neg(handle_); }

bool Tensor::any() const {
  const std::unique_ptr<void, std::int32_t (*)(void*)> found(new Handle(torch.any(handle_)), torch.delete_tensor);
  return torch.is_nonzero(found.get());
}

void Tensor::assign(Tensor from) const { torch.copy(handle_, from.handle_, false); }

void Tensor::clear_negatives() const { torch.relu(handle_); }

void Tensor::take_memory_of(Tensor other) const { torch.set(handle_, other.handle_); }

std::string_view Value::text() const {
  const auto& string = *static_cast<const ConstantString*>(payload);
  return {string.data, string.size};
}

void Value::destroy() { torch.delete_value(new Value(*this)); }

OwnedTensor OwnedTensor::empty(std::span<const std::int64_t> shape, const std::int64_t* strides, shoal_dtype dtype,
                               int device) {
  void* handle = nullptr;
  if (torch.empty(std::ssize(shape), shape.data(), strides, dtypes[dtype], device < 0 ? cpu_type : gpu_type, device,
                  &handle) != 0)
    throw Error(SHOAL_OUT_OF_MEMORY, "patch: out of memory");
  return OwnedTensor(handle);
}

OwnedTensor OwnedTensor::transpose(Tensor x) { return OwnedTensor(new Handle(torch.transpose(x.handle()))); }

OwnedTensor OwnedTensor::adjoint(Tensor x) { return OwnedTensor(new Handle(torch.adjoint(x.handle()))); }

OwnedTensor OwnedTensor::resolved(Tensor x) {
  const OwnedTensor half(new Handle(torch.resolve_conj(x.handle())));
  return OwnedTensor(new Handle(torch.resolve_neg(half.handle())));
}

Value OwnedTensor::release() && {
  void* impl = *static_cast<void**>(handle());
  ::operator delete(owner_.release());
  return {impl, 1};
}

void OwnedTensor::Delete::operator()(void* handle) const { torch.delete_tensor(handle); }

int threads() {
  std::uint32_t count = 1;
  expect_success(torch.threads(&count));
  return static_cast<int>(count);
}

void* current_stream(int device) {
  void* stream = nullptr;
  expect_success(torch.stream(device, &stream));
  return stream;
}

void wait_for(int device) noexcept {
  void* stream = nullptr;
  int capture = 0;
  if (device >= 0 && torch.stream(device, &stream) == 0 && torch.is_capturing(stream, &capture) == 0 && capture == 0)
    torch.synchronize(stream);
}

// The first field of a pybind11 instance points to its C++ object, a c10::SafeKernelFunction, which begins with this.
Kernel Kernel::inside(const void* python_object) {
  const auto* instance = static_cast<const PyObject*>(python_object);
  const nb::handle base = static_cast<PyTypeObject*>(PyType_GetSlot(instance->ob_type, Py_tp_base));
  if (!base.is_valid() || std::string_view(nb::str(base.attr("__name__")).c_str()) != "pybind11_object")
    throw std::runtime_error("its kernels are not pybind11's objects");
  const Kernel kernel = **reinterpret_cast<const Kernel* const*>(instance + 1);
  // Code lies in a library, and a functor does not. This search is too slow to repeat for every kernel.
  static const bool known = [&] {
    Dl_info found = {};
    return dladdr(reinterpret_cast<void*>(kernel.boxed), &found) != 0 && dladdr(kernel.functor, &found) == 0;
  }();
  if (!known) throw std::runtime_error("its c10::KernelFunction has another layout");
  return kernel;
}

Library::Library(const char* key) { expect_success(torch.new_library("aten", key, "shoal.patch", 0, &handle_)); }

Library::~Library() { torch.delete_library(handle_); }

void Library::implement(const char* operation, const Kernel& kernel) {
  Room function = {{nullptr, reinterpret_cast<void*>(kernel.boxed), kCanUnbox ? kernel.unboxed : nullptr}}, no_schema,
       wrapped;
  torch.new_function(&wrapped, &function, {}, &no_schema);
  const std::unique_ptr<Room, void (*)(Room*)> owner(&wrapped, torch.delete_function);
  // PyTorch would warn that a kernel is being replaced.
  Silence silence;
  const std::unique_ptr<void, void (*)(void*)> handler(torch.get_warning_handler(), torch.set_warning_handler);
  torch.set_warning_handler(&silence);
  torch.implement(handle_, operation, &wrapped, 0);
}

}  // namespace shoal::python::libtorch
