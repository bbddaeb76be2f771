// Its peer is our own standard problem, so a ratio of 0.5 means twice its time.
#include "shoal/eigh_generalized.h"

#include "harness.hpp"

namespace shoal::bench {
namespace {

using namespace test;

const bool added = add("eigh_generalized", [](Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::hermitian), b = run.random(n, n, Input::definite);
  const Buffer w = run.empty(real_dtype(run.dtype), n), v = run.empty(run.dtype, n, n);
  run.time_shoal([&] { return shoal_eigh_generalized(run.context.get(), a, b, nullptr, w, v, run.info(), nullptr); },
                 {a, b, w, v}, 7.0 * n * n * n);
  run.check_results([&](Index m) {
    const Mat x = run.fetch(a, m), q = run.fetch(v, m), weighted = run.fetch(b, m) * q;
    return std::max(ratio(x * q - weighted * diagonal(run.fetch(w, m)), norm(x) * norm(q), n, run.dtype),
                    ratio(adjoint(q) * weighted - identity(n), 1, n, run.dtype));
  });
  run.time_peer(
      "shoal_eigh", run.batch, [] {}, [&] { check(shoal_eigh(run.context.get(), a, w, v, run.info(), nullptr)); });
});

}  // namespace
}  // namespace shoal::bench
