// The handler through which JAX's compiled programs call any operation in the table.
#pragma once

namespace shoal::python {

// An XLA_FFI_Handler, or null in a build that did not find jaxlib's headers.
void* xla_handler();

}  // namespace shoal::python
