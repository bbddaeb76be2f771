// The methods of ldl_factor and ldl_solve.
#pragma once

#include "core/context.hpp"
#include "ops/ldl/format.hpp"

namespace shoal::impl {

// Its batches are as they are stored.
struct LdlProblem {
  Batch a, ld, pivots;
  std::int32_t* info;
  LdlFormat format;
  bool only_flagged = false;  // the block kernel leaves alone the matrices whose info is 0

  LdlProblem slice(Index first, Index length) const {
    return {a.slice(first, length),
            ld.slice(first, length),
            pivots.slice(first, length),
            info + first,
            format,
            only_flagged};
  }
  LdlProblem in_kernels_order() const { return {format.view(a), format.view(ld), pivots, info, format, only_flagged}; }
};

bool lapack_fits(Context& context, const LdlProblem& problem);
void ldl_lapack(Context& context, const LdlProblem& problem);
template <Isa>
void ldl_cpu_lanes(Context& context, const LdlProblem& problem);

void ldl_thread(Context& context, const LdlProblem& problem);
void ldl_rows(Context& context, const LdlProblem& problem);
// A team keeps the triangle in shared memory; for larger matrices a block keeps it in scratch memory.
bool team_fits(Context& context, const LdlProblem& problem);
void ldl_team(Context& context, const LdlProblem& problem);
void ldl_block(Context& context, const LdlProblem& problem);
bool cusolver_fits(Context& context, const LdlProblem& problem);
void ldl_cusolver(Context& context, const LdlProblem& problem);

// Its matrices are views in the kernels' order. `x` may be `b`, but not `ld`.
struct LdlSystem {
  Batch ld, pivots, b, x;
  std::int32_t* info;
  LdlFormat format;

  LdlSystem slice(Index first, Index length) const {
    return {ld.slice(first, length),
            pivots.slice(first, length),
            b.slice(first, length),
            x.slice(first, length),
            info + first,
            format};
  }
};

void ldl_solve(Context& context, const LdlSystem& system);

}  // namespace shoal::impl
