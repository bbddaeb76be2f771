// The operators of ATen that Shoal can compute. Every public spelling ends in one of them.
#pragma once

#include "patch/torch_gate.hpp"

namespace shoal::python::patch {

std::span<const Operator> torch_operators();

}  // namespace shoal::python::patch
