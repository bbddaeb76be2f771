// The standard Hermitian eigenproblem, for the C ABI and for the operations built on it.
#pragma once

#include "ops/common/eigenproblem.hpp"
#include "shoal/eigh.h"

namespace shoal::impl {

void eigh(Context& context, const Eigenproblem& problem);

// Checks the operands against one another and the options, except `precision`.
Eigenproblem read_eigenproblem(const Operand& a, const Operand& w, const Operand& v, std::int32_t* info,
                               const shoal_eigh_options& options);

// Whether eigh would take LAPACK for `count` matrices like the problem's. Kernels that fuse lanes around it give way
// then.
bool eigh_takes_lapack(Context& context, const Eigenproblem& problem, Index count);

// For those kernels, in each instruction set: from the lower triangle of lanes.a to the eigenvalues lanes.d and, if the
// problem has a v, the vectors lanes.z[k], whose phase is left as it comes unless `fix_phase`. Returns info.
template <class E>
struct EigenLanes;
template <class E>
Real<E> eigh_in_lanes(const EigenLanes<E>& lanes, const Eigenproblem& problem, bool fix_phase);

}  // namespace shoal::impl
