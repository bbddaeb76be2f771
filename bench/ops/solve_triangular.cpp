#include "ops/solve_triangular.hpp"

#include "shoal/solve_triangular.h"
#include "support/triangular.hpp"

namespace shoal::bench {
namespace {

using namespace test;

void time_solve(Run& run, int sides) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::triangular), b = run.random(n, sides), x = run.empty(run.dtype, n, sides);
  run.time_shoal([&] { return shoal_solve_triangular(run.context.get(), a, b, x, run.info(), nullptr); }, {a, b, x},
                 double(n) * n * sides);
  run.check_results(
      [&](Index m) { return solve_ratio(lower(run.fetch(a, m)), run.fetch(x, m), run.fetch(b, m), run.dtype); });
  if (run.with_peers) solve_triangular_peers(run, a, b);
}

const bool added = add("solve_triangular", [](Run& run) { time_solve(run, run.n); }) &&
                   add("solve_triangular_vector", [](Run& run) { time_solve(run, 1); });

}  // namespace
}  // namespace shoal::bench
