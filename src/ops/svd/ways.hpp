// The ways to run svd. Each takes matrices that are not empty, and at least as tall as they are wide.
#pragma once

#include "ops/svd/svd.hpp"

namespace shoal::impl {

void svd_through_eigh(Context& context, const SvdProblem& problem);
void svd_through_qr(Context& context, const SvdProblem& problem);

// The lane and team kernels of Jacobi's method, and the CPU's lanes, mark graded matrices with kAgain. This does it
// after the other ways, and marks diagonal ones too.
void mark_graded_and_diagonal(Context& context, const SvdProblem& problem);
// These overwrite the results of such matrices. The GPU's kernel takes both kinds.
void svd_of_diagonals(Context& context, const SvdProblem& problem, bool only_marked);
template <Isa>
void svd_cpu_graded(Context& context, const SvdProblem& problem);
template <class T>
void svd_gpu_graded(Context& context, const SvdProblem& problem);

// Returns whether it marked any matrix.
template <Isa>
bool svd_cpu_lanes(Context& context, const SvdProblem& problem);
bool svd_lapack_available(Context& context);
void svd_lapack(Context& context, const SvdProblem& problem);

// Jacobi in the registers of one thread, or of a few.
template <class T>
inline constexpr int kMostLaneRows = sizeof(T) == 4 ? 8 : 4;
inline constexpr int kMostTeamRows = 8;
template <class T>
void svd_gpu_lanes(Context& context, const SvdProblem& problem);
template <class T>
void svd_gpu_team(Context& context, const SvdProblem& problem);
template <class T>
void svd_gpu_block(Context& context, const SvdProblem& problem);
template <class T>
void svd_gpu_bidiagonal(Context& context, const SvdProblem& problem);
bool svd_cusolver_available(Context& context);
void svd_cusolver(Context& context, const SvdProblem& problem);

}  // namespace shoal::impl
