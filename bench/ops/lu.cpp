#include "ops/lu.hpp"

#include "shoal/lu.h"
#include "support/lu_factors.hpp"

namespace shoal::bench {
namespace {

using namespace test;

void time_lu_factor(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n), lu = run.empty(run.dtype, n, n), pivots = run.empty(SHOAL_INT32, n);
  run.time_shoal([&] { return shoal_lu_factor(run.context.get(), a, lu, pivots, run.info(), nullptr); },
                 {a, lu, pivots}, 2.0 / 3 * n * n * n);
  run.check_results(
      [&](Index m) { return lu_residual(run.fetch(a, m), run.fetch(lu, m), run.fetch(pivots, m), run.dtype); });
  if (run.with_peers) lu_factor_peers(run, a);
}

void time_solve(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n), b = run.random(n, 1), x = run.empty(run.dtype, n);
  run.time_shoal([&] { return shoal_solve(run.context.get(), a, b, x, run.info(), nullptr); }, {a, b, x},
                 2.0 / 3 * n * n * (n + 3));
  run.check_results(
      [&](Index m) { return solution_residual(run.fetch(a, m), run.fetch(b, m), run.fetch(x, m), run.dtype); });
  if (run.with_peers) solve_peers(run, a, b);
}

void time_lu_solve(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n), lu = run.empty(run.dtype, n, n), pivots = run.empty(SHOAL_INT32, n),
               b = run.random(n, 1), x = run.empty(run.dtype, n);
  check(shoal_lu_factor(run.context.get(), a, lu, pivots, run.info(), nullptr));
  run.time_shoal([&] { return shoal_lu_solve(run.context.get(), lu, pivots, b, x, run.info(), nullptr); },
                 {lu, pivots, b, x}, 2.0 * n * n);
  run.check_results(
      [&](Index m) { return solution_residual(run.fetch(a, m), run.fetch(b, m), run.fetch(x, m), run.dtype); });
  // The transposed factors are as good as any, in either layout.
  if (run.with_peers) lu_solve_peers(run, lu, pivots, b);
}

void time_inv(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n), x = run.empty(run.dtype, n, n);
  run.time_shoal([&] { return shoal_inv(run.context.get(), a, x, run.info(), nullptr); }, {a, x}, 2.0 * n * n * n);
  run.check_results(
      [&](Index m) { return solution_residual(run.fetch(a, m), identity(n), run.fetch(x, m), run.dtype); });
  if (run.with_peers) inv_peers(run, a);
}

const bool added = add("lu_factor", time_lu_factor) && add("solve", time_solve) && add("lu_solve", time_lu_solve) &&
                   add("inv", time_inv);

}  // namespace
}  // namespace shoal::bench
