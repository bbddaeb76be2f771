// The methods of svd. Each takes matrices that are not empty, and at least as tall as they are wide.
#pragma once

#include "ops/svd/svd.hpp"

namespace shoal::impl {

void svd_through_eigh(Context& context, const SvdProblem& problem);
void svd_through_qr(Context& context, const SvdProblem& problem);
// The same where QR splits the rows, with U straight from its tree.
bool svd_tree_fits(Context& context, const SvdProblem& problem);
void svd_through_tree(Context& context, const SvdProblem& problem);

// The GPU's kernels of Jacobi's method, and the CPU's lanes, mark graded matrices with kAgain. This does it
// after the other methods, and marks diagonal ones too.
void mark_graded_and_diagonal(Context& context, const SvdProblem& problem);
// These overwrite the results of such matrices. The GPU's kernel takes both kinds.
void svd_of_diagonals(Context& context, const SvdProblem& problem, bool only_marked);
template <Isa>
void svd_cpu_graded(Context& context, const SvdProblem& problem);
void svd_gpu_graded(Context& context, const SvdProblem& problem);

// Either of the two lane methods. Returns whether it marked any matrix.
template <Isa>
bool svd_cpu_lanes(Context& context, const SvdProblem& problem, bool jacobi);
bool svd_lapack_fits(Context& context, const SvdProblem& problem);
void svd_lapack(Context& context, const SvdProblem& problem);

// Jacobi in the registers of one thread, of a few, or in the memory of a block.
void svd_thread(Context& context, const SvdProblem& problem);
void svd_team(Context& context, const SvdProblem& problem);
void svd_block(Context& context, const SvdProblem& problem);

// Bidiagonal QR in the registers of one thread.
void svd_thread_qr(Context& context, const SvdProblem& problem);

// The first pass of rotations_of_three. The CPU's returns whether it marked any matrix.
template <Isa>
bool rotations_cpu_lanes(Context& context, const SvdProblem& factors, const Batch& r, std::int32_t* marks);
void rotations_thread(Context& context, const SvdProblem& factors, const Batch& r, std::int32_t* marks);

// For square matrices, the stages of stages.hpp around implicit QR, or around divide and conquer.
bool svd_rows_fit(Context& context, const SvdProblem& problem);
void svd_rows(Context& context, const SvdProblem& problem);
bool svd_merges_fit(Context& context, const SvdProblem& problem);
void svd_merges(Context& context, const SvdProblem& problem);

void svd_through_polar(Context& context, const SvdProblem& problem);
void svd_bidiagonal(Context& context, const SvdProblem& problem);
void svd_cusolver(Context& context, const SvdProblem& problem);

}  // namespace shoal::impl
