#include "ops/lstsq.hpp"

#include "shoal/lstsq.h"

namespace shoal::bench {
namespace {

using namespace test;

void time_lstsq(Run& run, int driver) {
  const int n = run.n, m = 2 * n;
  const bool by_qr = driver == SHOAL_LSTSQ_QR;
  const Buffer a = run.random(m, n), b = run.random(m, 1), x = run.empty(run.dtype, n),
               residuals = run.empty(real_dtype(run.dtype), 1), rank = run.empty(SHOAL_INT32, 1);
  const shoal_lstsq_options options = {.struct_size = sizeof options, .driver = driver};
  const auto solve = [&] {
    return shoal_lstsq(run.context.get(), a, b, x, residuals, rank, nullptr, run.info(), &options);
  };
  run.time_shoal(solve, {a, b, x, residuals, rank}, (by_qr ? 10.0 / 3 : 10) * n * n * n);
  run.check_results([&](Index k) {
    // The residual is orthogonal to the columns.
    const Mat matrix = run.fetch(a, k), side = run.fetch(b, k), solution = run.fetch(x, k);
    const double size = norm(matrix) * (norm(matrix) * norm(solution) + norm(side));
    return ratio(adjoint(matrix) * (side - matrix * solution), size, m, run.dtype);
  });
  if (run.with_peers) lstsq_peers(run, a, b, by_qr);
}

const bool added = add("lstsq", [](Run& run) { time_lstsq(run, SHOAL_LSTSQ_SVD); }) &&
                   add("lstsq_gels", [](Run& run) { time_lstsq(run, SHOAL_LSTSQ_QR); });

}  // namespace
}  // namespace shoal::bench
