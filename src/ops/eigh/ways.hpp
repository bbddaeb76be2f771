// The ways to run eigh, and the sizes at which each is chosen.
#pragma once

#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

template <Isa>
void eigh_cpu_lanes(Context& context, const Eigenproblem& problem);
bool eigh_lapack_available(Context& context);
void eigh_lapack(Context& context, const Eigenproblem& problem);

template <class T>
void eigh_gpu_lanes(Context& context, const Eigenproblem& problem);
template <class T>
bool eigh_team_fits(const Context& context, int n);
template <class T>
void eigh_gpu_team(Context& context, const Eigenproblem& problem);
template <class T>
void eigh_gpu_block(Context& context, const Eigenproblem& problem);
template <class T>
void eigh_gpu_block_jacobi(Context& context, const Eigenproblem& problem);
bool eigh_cusolver_available(Context& context);
template <class T>
void eigh_cusolver(Context& context, const Eigenproblem& problem);

// A thread keeps the triangle and the vectors in its 255 registers.
template <class T>
inline constexpr int kLargestLaneOrder = !kIsComplex<T> ? 8 : (sizeof(T) == 8 ? 6 : 4);

}  // namespace shoal::impl
