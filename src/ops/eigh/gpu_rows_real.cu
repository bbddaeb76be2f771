// The rows method's kernels for the real types. Two files keep builds short.
#include "ops/eigh/rows_kernel.hpp"

namespace shoal::impl {

template void launch_rows<float>(Context&, const Eigenproblem&, bool);
template void launch_rows<double>(Context&, const Eigenproblem&, bool);

}  // namespace shoal::impl
