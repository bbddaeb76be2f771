#include "ops/ldl.hpp"

#include "shoal/ldl.h"
#include "support/ldl.hpp"
#include "support/triangular.hpp"

namespace shoal::bench {
namespace {

using namespace test;

Mat symmetric(const Mat& a) { return lower(a) + with_diagonal(transpose(lower(a)), 0); }

void time_factor(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::hermitian), ld = run.empty(run.dtype, n, n),
               pivots = run.empty(SHOAL_INT32, n);
  run.time_shoal([&] { return shoal_ldl_factor(run.context.get(), a, ld, pivots, run.info(), nullptr); },
                 {a, ld, pivots}, n / 3.0 * n * n);
  run.check_results([&](Index m) {
    return ldl_ratio(symmetric(run.fetch(a, m)), run.fetch(ld, m), run.fetch(pivots, m), false, false, run.dtype);
  });
  if (run.with_peers) ldl_peers(run, a);
}

void time_solve(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::hermitian), ld = run.empty(run.dtype, n, n),
               pivots = run.empty(SHOAL_INT32, n), b = run.random(n, 1), x = run.empty(run.dtype, n);
  check(shoal_ldl_factor(run.context.get(), a, ld, pivots, run.info(), nullptr));
  run.time_shoal([&] { return shoal_ldl_solve(run.context.get(), ld, pivots, b, x, run.info(), nullptr); },
                 {ld, pivots, b, x}, 2.0 * n * n);
  run.check_results(
      [&](Index m) { return solve_ratio(symmetric(run.fetch(a, m)), run.fetch(x, m), run.fetch(b, m), run.dtype); });
}

const bool added = add("ldl_factor", time_factor) && add("ldl_solve", time_solve);

}  // namespace
}  // namespace shoal::bench
