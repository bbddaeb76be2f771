// The ways to run eigh, and the sizes at which each is chosen.
#pragma once

#include "ops/eigh/eigh.hpp"
#include "ops/eigh/grading.hpp"

namespace shoal::impl {

// A group of lanes takes as long as about n / 8 calls of LAPACK, until it no longer fits in cache (Zen 5). One or
// two matrices go through the scalar code instead, which LAPACK overtakes at a larger order (Zen 4). It is
// never preferred where small eigenvalues are promised, since its QL loses those of the most steeply graded matrices.
inline bool eigh_lapack_is_faster(shoal_dtype dtype, int n, Index count) {
  const int least = count > 2 ? kLargestGradedEighOrder + 1 : (is_complex(dtype) ? 40 : 56);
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
// The info with which divide and conquer and cuSOLVER leave a graded matrix to QL. No caller sees it.
inline constexpr std::int32_t kDeferred = std::numeric_limits<std::int32_t>::min();
// QL, to kLargestGradedEighOrder.
template <class T>
void eigh_gpu_rows(Context& context, const Eigenproblem& problem, bool only_deferred);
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

// Each thread of a matrix repeats QL's iteration, so it is the faster while few threads hold the matrix (H200).
template <class T>
constexpr int largest_rows_order(bool vectors) {
  if (kIsComplex<T>) return 12;
  return vectors ? 20 : (sizeof(T) == 4 ? 24 : 12);
}
// And it overtakes Jacobi in one thread above this order.
template <class T>
inline constexpr int kLargestFastJacobiOrder = sizeof(T) == 4 ? 6 : 4;

// A thread keeps the triangle and the vectors in its 255 registers.
template <class T>
inline constexpr int kLargestLaneOrder = !kIsComplex<T> ? 8 : (sizeof(T) == 8 ? 6 : 4);

}  // namespace shoal::impl
