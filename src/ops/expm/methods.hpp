// The matrix exponential, and its methods.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

struct Exponential {
  Batch a, result;
  std::int32_t* info;

  Exponential slice(Index first, Index length) const {
    return {a.slice(first, length), result.slice(first, length), info + first};
  }
};

// Runs the table.
void expm(Context& context, const Exponential& problem);
// The result is the derivative at A.
void expm_derivative(Context& context, const Exponential& problem, const Batch& direction);

template <Isa>
void expm_cpu_lanes(Context& context, const Exponential& problem);
bool expm_blas_loads(Context& context, const Exponential& problem);
void expm_blas(Context& context, const Exponential& problem);

bool expm_team_fits(Context& context, const Exponential& problem);
void expm_team(Context& context, const Exponential& problem);
void expm_block(Context& context, const Exponential& problem);
void expm_spread(Context& context, const Exponential& problem);

// expm_block for the matrices whose info is kAgain, if `only_marked`. `work` is a Temporary with expm_work_rows rows.
void expm_in_blocks(Context& context, const Exponential& problem, const Batch& work, bool only_marked);
// The rows, of n elements, of a matrix's work space in memory: five matrices and two lists.
SHOAL_INLINE int expm_work_rows(int n) { return 5 * n + 2; }

}  // namespace shoal::impl
