// The ways to run cholesky.
#pragma once

#include "ops/cholesky/cholesky.hpp"

namespace shoal::impl {

struct CholeskyProblem {
  Batch a, factor;
  std::int32_t* info;
  bool keep_upper;

  SHOAL_INLINE Part written() const { return keep_upper ? Part::lower : Part::all; }
};

template <Isa>
void cholesky_cpu_lanes(Context& context, const CholeskyProblem& problem);
bool cholesky_lapack_available(Context& context);
void cholesky_lapack(Context& context, const CholeskyProblem& problem);

inline constexpr int kLargestCholeskyLane = 4, kLargestCholeskyTeam = 32;
template <class T>
inline constexpr int kLargestCyclicCholesky =
    !kIsComplex<T> ? (sizeof(T) == 4 ? 256 : 192) : (sizeof(T) == 8 ? 96 : 64);
template <class T>
void cholesky_gpu_cyclic(Context& context, const CholeskyProblem& problem);
template <class T>
void cholesky_gpu_lanes(Context& context, const CholeskyProblem& problem);
template <class T>
void cholesky_gpu_team(Context& context, const CholeskyProblem& problem);
template <class T>
void cholesky_gpu_block(Context& context, const CholeskyProblem& problem);
// For too few matrices to fill a GPU with a block each: by halves, or by cuSOLVER one after another.
bool cholesky_cusolver_available(Context& context);
template <class T>
void cholesky_gpu_staged(Context& context, const CholeskyProblem& problem, bool by_cusolver);

// Writes the Hermitian matrices that the lower triangles of `from` define, and NaN for those that failed.
void complete_hermitian(Context& context, const Batch& from, const Batch& to, const std::int32_t* info);

}  // namespace shoal::impl
