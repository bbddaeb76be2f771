#include "ops/qr/cyclic_kernel.hpp"

namespace shoal::impl {

template void qr_cyclic_of<Complex<double>>(Context&, const QrProblem&);

}  // namespace shoal::impl
