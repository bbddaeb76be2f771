// The least-squares problem and the ways to run it.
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

// The QR driver for m >= n in one kernel, which factors [A B].
template <Isa>
void lstsq_cpu_lanes(Context& context, const LeastSquares& problem);
// For one right-hand side.
inline constexpr int kMostLstsqLaneRows = 8, kMostLstsqLaneColumns = 4;
void lstsq_gpu_lanes(Context& context, const LeastSquares& problem);
bool lstsq_team_fits(const Context& context, const LeastSquares& problem);
void lstsq_gpu_team(Context& context, const LeastSquares& problem);

}  // namespace shoal::impl
