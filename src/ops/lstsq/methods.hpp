// The least-squares problem and its methods.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

struct LeastSquares {
  Batch a, b, x;
  Batch residuals, rank, singular_values;  // each may be absent
  std::int32_t* info;
  double rcond;
  bool by_qr;

  LeastSquares slice(Index start, Index length) const {
    LeastSquares part = *this;
    for (Batch* batch : {&part.a, &part.b, &part.x, &part.residuals, &part.rank, &part.singular_values})
      *batch = batch->slice(start, length);
    part.info += start;
    return part;
  }
};

// Either driver and any shape, from the basic operations.
void lstsq_composite(Context& context, const LeastSquares& problem);
// The same with the factors of all of a.distinct() in scratch at once.
bool factors_fit(Context& context, const LeastSquares& problem);
void lstsq_shared(Context& context, const LeastSquares& problem);

// The QR driver for m >= n in one kernel, which factors [A B].
template <Isa>
void lstsq_cpu_lanes(Context& context, const LeastSquares& problem);
// For one right-hand side.
void lstsq_thread(Context& context, const LeastSquares& problem);
bool lstsq_team_fits(const Context& context, const LeastSquares& problem);
void lstsq_team(Context& context, const LeastSquares& problem);

}  // namespace shoal::impl
