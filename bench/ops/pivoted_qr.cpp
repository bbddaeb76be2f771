#include "shoal/pivoted_qr.h"

#include "harness.hpp"
#include "shoal/qr.h"
#include "support/pivoted_qr.hpp"

namespace shoal::bench {
namespace {

// No vendor pivots a batch, so the peer is Shoal's own qr.
void time_pivoted(Run& run) {
  const int n = run.n;
  shoal_context* context = run.context.get();
  const Buffer a = run.random(n, n), q = run.empty(run.dtype, n, n), r = run.empty(run.dtype, n, n),
               order = run.empty(SHOAL_INT32, n);
  run.time_shoal([&] { return shoal_pivoted_qr(context, a, q, r, order, run.info(), nullptr); }, {a, q, r, order},
                 8.0 / 3 * n * n * n);
  run.check_results([&](Index m) {
    return test::pivoted_qr_ratio(run.fetch(a, m), run.fetch(q, m), run.fetch(r, m), run.fetch(order, m), run.dtype);
  });
  run.time_peer("shoal_qr", run.batch, [] {}, [&] { check(shoal_qr(context, a, q, r, run.info(), nullptr)); });
}

const bool added = add("pivoted_qr", time_pivoted);

}  // namespace
}  // namespace shoal::bench
