// The methods of eigh.
#pragma once

#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

// To these orders, every method keeps the small eigenvalues of a graded matrix (math/grading.hpp).
inline constexpr int kLargestGradedEighOrder = 24, kLargestGradedEigvalshOrder = 128;

bool lapack_fits(Context& context, const Eigenproblem& problem);
void eigh_lapack(Context& context, const Eigenproblem& problem);
template <Isa>
void eigh_cpu_lanes(Context& context, const Eigenproblem& problem);

void eigh_thread(Context& context, const Eigenproblem& problem);
void eigh_thread_ql(Context& context, const Eigenproblem& problem);
template <class T>
void launch_rows(Context& context, const Eigenproblem& problem, bool only_deferred);
bool staged_fits(Context& context, const Eigenproblem& problem);
void eigh_staged(Context& context, const Eigenproblem& problem);
bool team_fits(Context& context, const Eigenproblem& problem);
void eigh_team(Context& context, const Eigenproblem& problem);
bool cusolver_batched_fits(Context& context, const Eigenproblem& problem);
void eigh_cusolver_batched(Context& context, const Eigenproblem& problem);
bool cusolver_fits(Context& context, const Eigenproblem& problem);
void eigh_cusolver(Context& context, const Eigenproblem& problem);
bool panels_fit(Context& context, const Eigenproblem& problem);
void eigh_panels(Context& context, const Eigenproblem& problem);
bool spread_fits(Context& context, const Eigenproblem& problem);
void eigh_spread(Context& context, const Eigenproblem& problem);
void eigh_block(Context& context, const Eigenproblem& problem);
void eigh_jacobi_rows(Context& context, const Eigenproblem& problem);
void eigh_jacobi(Context& context, const Eigenproblem& problem);

// The info with which divide and conquer and cuSOLVER leave a graded matrix to QL. No caller sees it.
inline constexpr std::int32_t kDeferred = std::numeric_limits<std::int32_t>::min();
// The rows method on those matrices alone.
void solve_deferred(Context& context, const Eigenproblem& problem);

}  // namespace shoal::impl
