// Its peer is our own eigh, so a ratio of 0.5 means twice its time.
#include "shoal/hermitian_functions.h"

#include "harness.hpp"
#include "probes.hpp"
#include "shoal/eigh.h"

namespace shoal::bench {
namespace {

using namespace test;

void time_function(Run& run, std::int32_t function, double (*exact)(double)) {
  const int n = run.n;
  const Buffer a = run.random(n, n, Input::definite), result = run.empty(run.dtype, n, n);
  const Buffer w = run.empty(real_dtype(run.dtype), n), v = run.empty(run.dtype, n, n);
  const shoal_hermitian_function_options options = {.struct_size = sizeof options, .function = function};
  const Action decompose = [&] { check(shoal_eigh(run.context.get(), a, w, v, run.info(), nullptr)); };
  decompose();
  run.time_shoal([&] { return shoal_hermitian_function(run.context.get(), a, result, run.info(), &options); },
                 {a, result}, 17.0 / 3 * n * n * n);
  run.check_results([&](Index m) {
    const Mat values = run.fetch(w, m), q = run.fetch(v, m);
    const Mat images(n, 1, [&](int k, int) { return exact(values(k).real()); }), z = probes(n);
    const Mat expected = q * scaled_rows(images, adjoint_times(q, z));
    return ratio(run.fetch(result, m) * z - expected, norm(expected), n, run.dtype);
  });
  run.time_peer("shoal_eigh", run.batch, [] {}, decompose);
}

const bool added =
    add("sqrtmh", [](Run& run) { time_function(run, SHOAL_FUNCTION_SQRT, [](double x) { return std::sqrt(x); }); }) &&
    add("logmh", [](Run& run) { time_function(run, SHOAL_FUNCTION_LOG, [](double x) { return std::log(x); }); });

}  // namespace
}  // namespace shoal::bench
