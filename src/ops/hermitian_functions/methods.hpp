// A function of Hermitian matrices, and its methods (Higham, "Functions of Matrices", SIAM 2008, sections 3.2 and 4.5).
#pragma once

#include <cmath>

#include "ops/common/chunks.hpp"
#include "ops/eigh/eigh.hpp"
#include "shoal/hermitian_functions.h"

namespace shoal::impl {

// An eigenvalue counts as zero down to -slack max(the largest one, least_normal).
struct Margin {
  double slack, least_normal;
};

struct ScalarFunction {
  std::int32_t kind;    // SHOAL_FUNCTION_*
  double power, floor;  // the floor is -infinity if there is none, and NaN if this matrix's or its power is invalid
  bool relative;        // the floor is a fraction of the largest eigenvalue
  bool allows_negative = false, allows_zero = false;
  Margin margin = {};

  // `given` if it is a valid floor, else NaN.
  template <class R>
  SHOAL_INLINE R checked(const R& given) const {
    return select((relative ? abs(given) : given) < R(kInfinity<R>), given, R(kNaN<R>));
  }
  // The floor itself, for a matrix whose largest eigenvalue is `top`.
  template <class R>
  SHOAL_INLINE R level(const R& given, const R& top) const {
    return relative ? given * top : given;
  }
};

// The function of each matrix of a batch.
struct Functions {
  ScalarFunction common;
  Margin signed_margin, root_margin;  // where negative eigenvalues are in the domain, and where not
  Batch floors = {}, powers = {};     // if present, they replace those of `common`

  SHOAL_INLINE ScalarFunction with_power(double power) const {
    ScalarFunction f = common;
    const bool is_power = f.kind == SHOAL_FUNCTION_POWER, exponential = f.kind == SHOAL_FUNCTION_EXP;
    f.power = power;
    f.allows_negative = exponential || (is_power && power == std::floor(power));
    f.allows_zero = exponential || f.kind == SHOAL_FUNCTION_SQRT || (is_power && power >= 0);
    f.margin = f.allows_negative ? signed_margin : root_margin;
    return f;
  }
  template <class R>
  SHOAL_INLINE ScalarFunction at(Index m) const {
    ScalarFunction f = powers ? with_power(*powers.pointer<R>(m)) : common;
    if (floors) f.floor = f.checked(*floors.pointer<R>(m));
    if (powers && !is_finite(f.power)) f.floor = kNaN<double>;
    return f;
  }
};

struct MatrixFunction {
  Eigenproblem spectrum;  // with `result` in the place of v, and no w
  Functions f;

  MatrixFunction slice(Index first, Index length) const {
    MatrixFunction part = {spectrum.slice(first, length), f};
    part.f.floors = f.floors.slice(first, length), part.f.powers = f.powers.slice(first, length);
    return part;
  }
};

template <Isa>
void function_cpu_lanes(Context& context, const MatrixFunction& problem);

void function_thread(Context& context, const MatrixFunction& problem);
bool team_fits(Context& context, const MatrixFunction& problem);
void function_team(Context& context, const MatrixFunction& problem);
void function_tensor(Context& context, const MatrixFunction& problem);
void function_composite(Context& context, const MatrixFunction& problem);

// Along the Hermitian part of `direction`. Only with a relative floor does its adjoint differ from it.
void function_derivative(Context& context, const MatrixFunction& problem, const Batch& direction, bool adjoint);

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
