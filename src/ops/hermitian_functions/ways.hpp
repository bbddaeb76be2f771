// A function of Hermitian matrices, and the ways to compute it.
#pragma once

#include "ops/eigh/eigh.hpp"
#include "shoal/hermitian_functions.h"

namespace shoal::impl {

struct ScalarFunction {
  std::int32_t kind;    // SHOAL_FUNCTION_*
  double power, floor;  // the floor is -infinity if there is none
  bool allows_negative, allows_zero;
  // An eigenvalue counts as zero down to -slack max(the largest one, least_normal).
  double slack = 0, least_normal = 0;
};

struct MatrixFunction {
  Eigenproblem spectrum;  // with `result` in the place of v, and no w
  ScalarFunction f;
};

template <Isa>
void function_cpu_lanes(Context& context, const MatrixFunction& problem);

inline constexpr int kLargestFunctionLaneOrder = 4;
template <class T>
void function_gpu_lanes(Context& context, const MatrixFunction& problem);

// These two take the solved problem `eigen`, whose w and v they may overwrite, and update its info.
template <class T>
bool rebuild_team_fits(const Context& context, int n);
template <class T>
void rebuild_gpu_team(Context& context, const Eigenproblem& eigen, const ScalarFunction& f, const Batch& result);
// From a matrix product, at any order. `spare` has the shape of v.
void rebuild_by_product(Context& context, const Eigenproblem& eigen, const ScalarFunction& f, const Batch& spare,
                        const Batch& result);
// Likewise, the derivative along the Hermitian part of `direction`.
void derivative_by_products(Context& context, const Eigenproblem& eigen, const ScalarFunction& f,
                            const Batch& direction, const Batch& spare, const Batch& result);

}  // namespace shoal::impl
