// The methods of cholesky.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

struct CholeskyProblem {
  Batch a, factor;
  std::int32_t* info;
  bool keep_upper;

  SHOAL_INLINE Part written() const { return keep_upper ? Part::lower : Part::all; }
  CholeskyProblem slice(Index first, Index length) const {
    return {a.slice(first, length), factor.slice(first, length), info + first, keep_upper};
  }
};

bool lapack_fits(Context& context, const CholeskyProblem& problem);
void cholesky_lapack(Context& context, const CholeskyProblem& problem);
template <Isa>
void cholesky_cpu_lanes(Context& context, const CholeskyProblem& problem);
template <Isa>
void cholesky_cpu_row_lanes(Context& context, const CholeskyProblem& problem);

void cholesky_thread(Context& context, const CholeskyProblem& problem);
void cholesky_team(Context& context, const CholeskyProblem& problem);
bool cyclic_fits(Context& context, const CholeskyProblem& problem);
void cholesky_cyclic(Context& context, const CholeskyProblem& problem);
void cholesky_block(Context& context, const CholeskyProblem& problem);
bool wavefront_fits(Context& context, const CholeskyProblem& problem);
void cholesky_wavefront(Context& context, const CholeskyProblem& problem);
bool cusolver_fits(Context& context, const CholeskyProblem& problem);
void cholesky_cusolver(Context& context, const CholeskyProblem& problem);

struct CholeskySystem {
  Batch l, b, x;
  std::int32_t* info;
};

void cholesky_solve_thread(Context& context, const CholeskySystem& system);
bool vectors_fit(Context& context, const CholeskySystem& system);
void cholesky_solve_vectors(Context& context, const CholeskySystem& system);

}  // namespace shoal::impl
