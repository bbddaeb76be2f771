// A function of Hermitian matrices, and its methods (Higham, "Functions of Matrices", SIAM 2008, sections 3.2 and 4.5).
#pragma once

#include "ops/common/chunks.hpp"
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

  MatrixFunction slice(Index first, Index length) const { return {spectrum.slice(first, length), f}; }
};

template <Isa>
void function_cpu_lanes(Context& context, const MatrixFunction& problem);

void function_thread(Context& context, const MatrixFunction& problem);
bool team_fits(Context& context, const MatrixFunction& problem);
void function_team(Context& context, const MatrixFunction& problem);
void function_composite(Context& context, const MatrixFunction& problem);

// Along the Hermitian part of `direction`.
void function_derivative(Context& context, const MatrixFunction& problem, const Batch& direction);

// Runs eigh on chunks, and then rebuild(chunk, eigen, spare), which may overwrite the w and v of the solved problem
// `eigen`, and updates its info. `spare` has the shape of v, if it is asked for.
template <class Rebuild>
void after_eigh(Context& context, const MatrixFunction& p, bool needs_spare, Rebuild rebuild) {
  const Batch& a = p.spectrum.a;
  const Room square = {a.dtype, a.rows, a.rows}, values = {real_dtype(a.dtype), a.rows};
  const auto step = [&](Chunk part, const Batch& w, const Batch& v, const Batch& spare) {
    const Eigenproblem eigen = {part(a), w, v, part(p.spectrum.info)};
    eigh(context, eigen);
    rebuild(part, eigen, spare);
  };
  with_temporaries(context, a.count, {values, square, needs_spare ? square : Room{}}, step,
                   is_complex(a.dtype) ? values.bytes() : 0);
}

}  // namespace shoal::impl
