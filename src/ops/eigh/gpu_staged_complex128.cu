// The stages of the staged method that depend on the element, for complex128. A file for each type keeps builds short.
#include "ops/eigh/staged_back.hpp"
#include "ops/eigh/staged_reduce.hpp"

namespace shoal::impl {

template bool staged_reduce_fits<Complex<double>>(Context&, int);
template void staged_reduce<Complex<double>>(Context&, const Eigenproblem&, const Handover&);
template void staged_transform_back<Complex<double>>(Context&, const Eigenproblem&, const Handover&);

}  // namespace shoal::impl
