// The ways to run eigh, and the sizes at which each is chosen.
#pragma once

#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

// A group of lanes takes as long as about n / 8 calls of LAPACK, until it no longer fits in cache (Zen 5). One or
// two matrices go through the scalar code instead, which LAPACK overtakes at a larger order (Zen 4).
inline bool eigh_lapack_is_faster(shoal_dtype dtype, int n, Index count) {
  const int least = count > 2 ? 16 : (is_complex(dtype) ? 40 : 56);
  return n > (is_complex(dtype) ? 192 : 256) || (n >= least && count <= n / 8);
}

// Lanes or LAPACK, for `operation`, which is eigh or fuses more around it.
Way choose_cpu_eigh_way(Context& context, const char* operation, const Eigenproblem& problem);

// Whether Jacobi in one thread is allowed, if the order fits.
inline bool suits_gpu_lanes(const Eigenproblem& p) {
  return p.iteration.method != SHOAL_METHOD_TRIDIAGONAL && !p.sizes;
}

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
