#include "ops/cholesky.hpp"

#include "shoal/cholesky.h"
#include "support/triangular.hpp"

namespace shoal::bench {
namespace {

using namespace test;

void time_factor(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::definite), l = run.empty(run.dtype, n, n);
  run.time_shoal([&] { return shoal_cholesky(run.context.get(), a, l, run.info(), nullptr); }, {a, l}, n / 3.0 * n * n);
  run.check_results([&](Index m) { return cholesky_ratio(run.fetch(a, m), run.fetch(l, m), run.dtype); });
  if (run.with_peers) cholesky_peers(run, a);
}

void time_solve(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::definite), l = run.empty(run.dtype, n, n), b = run.random(n, 1),
               x = run.empty(run.dtype, n);
  check(shoal_cholesky(run.context.get(), a, l, run.info(), nullptr));
  run.time_shoal([&] { return shoal_cholesky_solve(run.context.get(), l, b, x, run.info(), nullptr); }, {l, b, x},
                 2.0 * n * n);
  run.check_results([&](Index m) { return solve_ratio(run.fetch(a, m), run.fetch(x, m), run.fetch(b, m), run.dtype); });
  // Each triangle of `a` is as good a factor as any, in either layout.
  if (run.with_peers) cholesky_solve_peers(run, a, b);
}

const bool added = add("cholesky", time_factor) && add("cholesky_solve", time_solve);

}  // namespace
}  // namespace shoal::bench
