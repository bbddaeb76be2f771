#include "ops/eigh.hpp"

#include "probes.hpp"
#include "shoal/eigh.h"

namespace shoal::bench {
namespace {

using namespace test;

void time_eigh(Run& run, bool vectors, int method) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::hermitian), w = run.empty(real_dtype(run.dtype), n),
               v = run.empty(run.dtype, n, n);
  const shoal_eigh_options options = {.struct_size = sizeof options, .method = method};
  const auto solve = [&](const shoal_batch* to) {
    return shoal_eigh(run.context.get(), a, w, to, run.info(), &options);
  };
  if (vectors) {
    run.time_shoal([&] { return solve(v); }, {a, w, v}, 14.0 / 3 * n * n * n);
  } else {
    check(solve(v));  // the vectors, with which the values are checked
    run.time_shoal([&] { return solve(nullptr); }, {a, w}, 4.0 / 3 * n * n * n);
  }
  run.check_results([&](Index m) {
    const Mat x = run.fetch(a, m), q = run.fetch(v, m), z = probes(n), y = q * z;
    return std::max(ratio(x * y - q * scaled_rows(run.fetch(w, m), z), norm(x), n, run.dtype),
                    ratio(adjoint_times(q, y) - z, 1, n, run.dtype));
  });
  if (run.with_peers) method == SHOAL_METHOD_JACOBI ? jacobi_peers(run, a, options) : eigh_peers(run, a, vectors);
}

// Three sweeps, unsorted. They leave most matrices unconverged, with w the diagonal of V^H A V.
void time_few_sweeps(Run& run) {
  const int n = run.n;
  if (!kOnGpu || n > 32) return;  // no peer has these settings
  const Buffer a = run.random(n, n, Input::hermitian), w = run.empty(real_dtype(run.dtype), n),
               v = run.empty(run.dtype, n, n), stopped = run.empty(SHOAL_INT32, 1);
  check(shoal_eigh(run.context.get(), a, w, v, run.info(), nullptr));  // the check asks for an info of 0
  const shoal_eigh_options options = {.struct_size = sizeof options, .max_sweeps = 3, .unsorted = 1};
  run.time_shoal([&] { return shoal_eigh(run.context.get(), a, w, v, stopped.data<std::int32_t>(), &options); },
                 {a, w, v}, 14.0 / 3 * n * n * n);
  run.check_results([&](Index m) {
    const Mat x = run.fetch(a, m), q = run.fetch(v, m), rest = adjoint(q) * x * q - diagonal(run.fetch(w, m));
    const Mat errors(n, 1, [&](int i, int) { return rest(i, i); });
    if (norm(rest) > norm(x) / 4) return double{INFINITY};
    return std::max(ratio(diagonal(errors), norm(x), n, run.dtype), orthogonality(q, run.dtype));
  });
  if (run.with_peers) jacobi_peers(run, a, options);
}

const bool added = add("eigh", [](Run& run) { time_eigh(run, true, SHOAL_METHOD_AUTO); }) &&
                   add("eigvalsh", [](Run& run) { time_eigh(run, false, SHOAL_METHOD_AUTO); }) &&
                   add("eigh_jacobi", [](Run& run) { time_eigh(run, true, SHOAL_METHOD_JACOBI); }) &&
                   add("eigh_three_sweeps", time_few_sweeps);

}  // namespace
}  // namespace shoal::bench
