// SHOAL_PRECISION_DOUBLE: computing single-precision operands in double precision.
#pragma once

#include <functional>
#include <span>

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Calls compute(operands, info) on chunks in which every floating-point operand is a double-precision copy: the inputs,
// then the outputs. Rounds the outputs, and flags a matrix for which that overflows.
void in_double_precision(Context& context, std::initializer_list<Batch> inputs, std::initializer_list<Batch> outputs,
                         std::int32_t* info, const std::function<void(std::span<const Batch>, std::int32_t*)>& compute);

}  // namespace shoal::impl
