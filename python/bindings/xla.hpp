// The handler through which JAX's compiled programs call any operation in the table.
#pragma once

namespace shoal::python {

// An XLA_FFI_Handler.
void* xla_handler();

}  // namespace shoal::python
