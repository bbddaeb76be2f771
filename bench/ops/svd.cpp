#include "ops/svd.hpp"

#include <cmath>

#include "ops/qr.hpp"
#include "shoal/svd.h"

namespace shoal::bench {
namespace {

using namespace test;

struct Factors {
  Buffer u, s, vh;

  Factors(const Run& run, int rows)
      : u(run.empty(run.dtype, rows, run.n)),
        s(run.empty(real_dtype(run.dtype), run.n)),
        vh(run.empty(run.dtype, run.n, run.n)) {}
  shoal_status compute(Run& run, const Buffer& a, int method = SHOAL_METHOD_AUTO, bool vectors = true) const {
    const shoal_svd_options options = {.struct_size = sizeof options, .method = method};
    return shoal_svd(run.context.get(), a, vectors ? &u.description : nullptr, s, vectors ? &vh.description : nullptr,
                     run.info(), &options);
  }
};

// Random matrices whose singular values are value(0), ..., value(n - 1).
Buffer with_spectrum(Run& run, const std::function<double(int)>& value) {
  const Factors random(run, run.n);
  check(random.compute(run, run.random(run.n, run.n)));
  Mats matrices;
  for (Index m = 0; m < std::min<Index>(run.batch, std::max(1024 / (run.n * run.n), 1)); ++m) {
    const Mat u = run.fetch(random.u, m);
    matrices.push_back(Mat(run.n, run.n, [&](int i, int k) { return u(i, k) * value(k); }) * run.fetch(random.vh, m));
  }
  return run.repeated(matrices);
}

void time_svd(Run& run, const Buffer& a, int method = SHOAL_METHOD_AUTO, bool vectors = true) {
  const int m = int(a.description.rows), n = run.n;
  const Factors f(run, m);
  const auto call = [&] { return f.compute(run, a, method, vectors); };
  if (vectors) {
    run.time_shoal(call, {a, f.u, f.s, f.vh}, (4.0 * m + 8.0 / 3 * n) * n * n);
  } else {
    check(f.compute(run, a));  // the vectors, with which the values are checked
    run.time_shoal(call, {a, f.s}, 8.0 / 3 * n * n * n);
  }
  run.check_results([&](Index k) {
    const Mat x = run.fetch(a, k), u = run.fetch(f.u, k), v = adjoint(run.fetch(f.vh, k));
    return std::max({ratio(x * v - u * diagonal(run.fetch(f.s, k)), norm(x), m, run.dtype), orthogonality(u, run.dtype),
                     orthogonality(v, run.dtype)});
  });
  if (run.with_peers && m == n) svd_peers(run, a, vectors ? SvdResults::vectors : SvdResults::values);
}

void time_polar(Run& run, const Buffer& a) {
  const int m = run.n, n = int(a.description.cols);
  const Buffer u = run.empty(run.dtype, m, n), p = run.empty(run.dtype, n, n);
  run.time_shoal([&] { return shoal_polar(run.context.get(), a, u, p, run.info(), nullptr); }, {a, u, p},
                 (6.0 * n + 8.0 / 3 * m) * m * m);
  run.check_results([&](Index k) {
    const Mat x = run.fetch(a, k), q = run.fetch(u, k);
    return std::max(ratio(x - q * run.fetch(p, k), norm(x), n, run.dtype), orthogonality(adjoint(q), run.dtype));
  });
  if (run.with_peers && m == n) svd_peers(run, a, SvdResults::polar);
}

const bool added =
    add("svd", [](Run& run) { time_svd(run, run.random(run.n, run.n)); }) &&
    add("svdvals", [](Run& run) { time_svd(run, run.random(run.n, run.n), SHOAL_METHOD_AUTO, false); }) &&
    add("svd_jacobi", [](Run& run) { time_svd(run, run.random(run.n, run.n), SHOAL_METHOD_JACOBI); }) &&
    add("svd_tall", [](Run& run) { time_svd(run, run.random(4 * run.n, run.n)); }) &&
    add("svd_oblong", [](Run& run) { time_svd(run, run.random(run.n + run.n / 2, run.n)); }) &&
    add("polar", [](Run& run) { time_polar(run, run.random(run.n, run.n)); }) &&
    add("polar_wide", [](Run& run) { time_polar(run, run.random(run.n, 4 * run.n)); }) &&
    add("svd_long", [](Run& run) { time_svd(run, run.random(long_rows(run), run.n)); }) &&
    add("svd_condition_1e6",
        [](Run& run) {
          time_svd(run, with_spectrum(run, [&](int k) { return std::pow(1e-6, k / std::max(run.n - 1.0, 1.0)); }));
        }) &&
    add("svd_half_rank",
        [](Run& run) { time_svd(run, with_spectrum(run, [&](int k) { return 2 * k < run.n ? run.n - k : 0; })); });

}  // namespace
}  // namespace shoal::bench
