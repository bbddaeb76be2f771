// Keeps the memory of a Python array alive. It is opened and destroyed with the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "arrays.hpp"

namespace shoal::python {

class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    if (buffer_.obj != nullptr) PyBuffer_Release(&buffer_);
  }

  // `x` is a buffer or a DLPack capsule. The type is 0 if the library cannot work on it as it is.
  Array open(nanobind::handle x);

 private:
  Py_buffer buffer_ = {};
  nanobind::ndarray<nanobind::ro> tensor_;
};

}  // namespace shoal::python
