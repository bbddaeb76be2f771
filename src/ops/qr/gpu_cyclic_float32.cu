#include "ops/qr/cyclic_kernel.hpp"

namespace shoal::impl {

template void qr_cyclic_of<float>(Context&, const QrProblem&);

}  // namespace shoal::impl
