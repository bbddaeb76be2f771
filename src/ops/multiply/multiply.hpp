// The batched matrix product, for the operations built on it.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// C = alpha A B + beta C, for any views of one type. C is not read if beta is 0, and must not overlap A or B.
// On a GPU it never loads cuBLAS.
void multiply(Context& context, const Batch& a, const Batch& b, const Batch& c, double alpha = 1, double beta = 0);

}  // namespace shoal::impl
