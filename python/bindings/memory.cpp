#include "memory.hpp"

#include <algorithm>
#include <bit>

namespace nb = nanobind;

namespace shoal::python {
namespace {

shoal_dtype dtype_of(nb::dlpack::dtype type) {
  if (type == nb::dtype<float>()) return SHOAL_FLOAT32;
  if (type == nb::dtype<double>()) return SHOAL_FLOAT64;
  if (type == nb::dtype<std::int32_t>()) return SHOAL_INT32;
  const bool complex = type.code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex);
  return complex && type.bits == 64 ? SHOAL_COMPLEX64 : (complex && type.bits == 128 ? SHOAL_COMPLEX128 : 0);
}

// In the notation of Python's struct module.
shoal_dtype dtype_of(std::string_view format) {
  constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
  if (format.starts_with('=') || format.starts_with(kNativeOrder)) format.remove_prefix(1);
  if (format == "d") return SHOAL_FLOAT64;
  if (format == "f") return SHOAL_FLOAT32;
  if (format == "i") return SHOAL_INT32;
  return format == "Zd" ? SHOAL_COMPLEX128 : (format == "Zf" ? SHOAL_COMPLEX64 : 0);
}

bool has_whole_elements(const Py_buffer& buffer, shoal_dtype dtype) {
  const bool complex = dtype == SHOAL_COMPLEX64 || dtype == SHOAL_COMPLEX128;
  const auto divides = [](Py_ssize_t power_of_2, Py_ssize_t x) { return (x & (power_of_2 - 1)) == 0; };
  return buffer.len == 0 || (divides(buffer.itemsize / (complex ? 2 : 1), reinterpret_cast<Py_ssize_t>(buffer.buf)) &&
                             std::all_of(buffer.strides, buffer.strides + buffer.ndim,
                                         [&](Py_ssize_t stride) { return divides(buffer.itemsize, stride); }));
}

}  // namespace

Array Memory::open(nb::handle x) {
  if (x.is_none()) return {};
  if (PyObject_CheckBuffer(x.ptr()) == 0) {
    tensor_ = nb::cast<nb::ndarray<nb::ro>>(x, false);
    return {.present = true,
            .data = static_cast<char*>(const_cast<void*>(tensor_.data())),
            .dtype = dtype_of(tensor_.dtype()),
            .item_bytes = static_cast<std::int64_t>(tensor_.itemsize()),
            .shape = {tensor_.shape_ptr(), tensor_.ndim()},
            .strides = tensor_.stride_ptr()};
  }
  if (PyObject_GetBuffer(x.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();  // the protocol has no notation for some of NumPy's types
    return {.present = true, .shape = {}};
  }
  const shoal_dtype dtype = dtype_of(buffer_.format);
  return {.present = true,
          .data = static_cast<char*>(buffer_.buf),
          .dtype = has_whole_elements(buffer_, dtype) ? dtype : 0,
          .item_bytes = buffer_.itemsize,
          .shape = {buffer_.shape, static_cast<std::size_t>(buffer_.ndim)},
          .strides = buffer_.strides,
          .unit = buffer_.itemsize};
}

}  // namespace shoal::python
