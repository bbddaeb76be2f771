#include "ops/qr/cyclic_kernel.hpp"

namespace shoal::impl {

template void qr_cyclic_of<Complex<float>>(Context&, const QrProblem&);

}  // namespace shoal::impl
