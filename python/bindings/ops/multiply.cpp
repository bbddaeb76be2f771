#include "shoal/multiply.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Matmul = shoal_matmul_options;
const bool added =
    add<Matmul>("matmul", shoal_matmul, {{"adjoint_a", &Matmul::adjoint_a}, {"adjoint_b", &Matmul::adjoint_b}}) &&
    add<shoal_gram_options>("gram", shoal_gram) && add<shoal_congruence_options>("congruence", shoal_congruence);

}  // namespace
}  // namespace shoal::python
