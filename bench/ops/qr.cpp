#include "ops/qr.hpp"

#include "shoal/qr.h"

namespace shoal::bench {
namespace {

using namespace test;

enum class Timed { geqrf, qr, householder_product, ormqr };

void time_qr(Run& run, Timed timed) {
  const int n = run.n;
  const double flops = 4.0 / 3 * n * n * n;
  shoal_context* context = run.context.get();
  const Buffer a = run.random(n, n), r = run.empty(run.dtype, n, n), q = run.empty(run.dtype, n, n),
               tau = run.empty(run.dtype, n), product = run.empty(run.dtype, n, n);
  const auto pack = [&] { return shoal_geqrf(context, a, r, tau, run.info(), nullptr); };
  const auto form = [&] { return shoal_householder_product(context, r, tau, q, run.info(), nullptr); };
  const shoal_ormqr_options options = {.struct_size = sizeof options, .adjoint = 1};
  if (timed == Timed::qr) {
    run.time_shoal([&] { return shoal_qr(context, a, q, r, run.info(), nullptr); }, {a, q, r}, 2 * flops);
  } else {
    timed == Timed::geqrf ? run.time_shoal(pack, {a, r, tau}, flops) : check(pack());
    timed == Timed::householder_product ? run.time_shoal(form, {r, tau, q}, flops) : check(form());
  }
  if (timed == Timed::ormqr) {
    const auto multiply = [&] { return shoal_ormqr(context, r, tau, a, product, run.info(), &options); };
    run.time_shoal(multiply, {r, tau, a, product}, 1.5 * flops);
  }
  run.check_results([&](Index m) {
    const Mat x = run.fetch(a, m), unitary = run.fetch(q, m);
    const Mat triangle = timed == Timed::ormqr ? run.fetch(product, m) : upper(run.fetch(r, m));
    return std::max(ratio(x - unitary * triangle, norm(x), n, run.dtype), orthogonality(unitary, run.dtype));
  });
  if (run.with_peers && (timed == Timed::geqrf || timed == Timed::qr)) qr_peers(run, a, timed == Timed::qr);
}

const bool added = add("geqrf", [](Run& run) { time_qr(run, Timed::geqrf); }) &&
                   add("qr", [](Run& run) { time_qr(run, Timed::qr); }) &&
                   add("householder_product", [](Run& run) { time_qr(run, Timed::householder_product); }) &&
                   add("ormqr", [](Run& run) { time_qr(run, Timed::ormqr); });

}  // namespace
}  // namespace shoal::bench
