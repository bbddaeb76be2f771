#include "ops/expm.hpp"

#include "shoal/expm.h"
#include "support/exponential.hpp"

namespace shoal::bench {
namespace {

// The floor counts the five products that every matrix takes.
void time_expm(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n), result = run.empty(run.dtype, n, n);
  run.time_shoal([&] { return shoal_expm(run.context.get(), a, result, run.info(), nullptr); }, {a, result},
                 10.0 * n * n * n);
  run.check_results([&](Index m) {
    const test::Mat x = run.fetch(a, m), found = run.fetch(result, m);
    if (n <= 64) return test::exponential_ratio(x, found, run.dtype);
    // The reference would take minutes. A function of A commutes with it.
    const test::Mat probe(n, 1, [](int i, int) { return std::cos(i); });
    return test::ratio(x * (found * probe) - found * (x * probe), norm(x) * norm(found), n, run.dtype);
  });
  if (run.with_peers) expm_peers(run, a);
}

const bool added = add("expm", time_expm);

}  // namespace
}  // namespace shoal::bench
