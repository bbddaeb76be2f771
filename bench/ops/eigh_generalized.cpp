// Its peer is our own standard problem, so a ratio of 0.5 means twice its time.
#include "shoal/eigh_generalized.h"

#include "harness.hpp"
#include "probes.hpp"
#include "shoal/cholesky.h"

namespace shoal::bench {
namespace {

using namespace test;

void time_pencil(Run& run, bool shared, bool factored) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::hermitian);
  const Buffer b = run.random(n, n, Input::definite), factor = run.empty(run.dtype, n, n);
  check(shoal_cholesky(run.context.get(), b, factor, run.info(), nullptr));
  Buffer given = factored ? factor : b;
  if (shared) given.description.batch_strides[0] = 0, given.bytes /= run.batch;
  const Buffer w = run.empty(real_dtype(run.dtype), n), v = run.empty(run.dtype, n, n);
  run.time_shoal(
      [&] {
        return (factored ? shoal_eigh_factored : shoal_eigh_generalized)(run.context.get(), a, given, nullptr, w, v,
                                                                         run.info(), nullptr);
      },
      {a, given, w, v}, 7.0 * n * n * n);
  run.check_results([&](Index m) {
    const Mat x = run.fetch(a, m), q = run.fetch(v, m), weights = run.fetch(b, shared ? 0 : m), z = probes(n);
    const Mat y = q * z, scaled = q * scaled_rows(run.fetch(w, m), z);
    return std::max(ratio(x * y - weights * scaled, norm(x) * norm(q), n, run.dtype),
                    ratio(adjoint_times(q, weights * y) - z, 1, n, run.dtype));
  });
  run.time_peer(
      "shoal_eigh", run.batch, [] {}, [&] { check(shoal_eigh(run.context.get(), a, w, v, run.info(), nullptr)); });
}

const bool added = add("eigh_generalized", [](Run& run) { time_pencil(run, false, false); }) &&
                   add("eigh_shared_b", [](Run& run) { time_pencil(run, true, false); }) &&
                   add("eigh_factored", [](Run& run) { time_pencil(run, false, true); });

}  // namespace
}  // namespace shoal::bench
