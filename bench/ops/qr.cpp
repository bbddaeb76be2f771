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
  if (run.with_peers && timed == Timed::ormqr) ormqr_peers(run, r, tau, a);
}

void time_long_qr(Run& run) {
  const int n = run.n, m = long_rows(run);
  const Buffer a = run.random(m, n), q = run.empty(run.dtype, m, n), r = run.empty(run.dtype, n, n);
  run.time_shoal([&] { return shoal_qr(run.context.get(), a, q, r, run.info(), nullptr); }, {a, q, r}, 4.0 * m * n * n);
  run.check_results([&](Index k) {
    const Mat x = run.fetch(a, k), unitary = run.fetch(q, k);
    return std::max(ratio(x - unitary * run.fetch(r, k), norm(x), n, run.dtype), orthogonality(unitary, run.dtype));
  });
}

// One set of reflectors over a batch of vectors, or over the same memory as the columns of one matrix.
void time_shared_ormqr(Run& run, bool as_columns) {
  const int n = run.n;
  shoal_context* context = run.context.get();
  const Buffer a = run.random(n, n), tau = run.empty(run.dtype, n), c = run.random(n, 1),
               result = run.empty(run.dtype, n);
  shoal_batch factors = a.description, scalars = tau.description, from = c.description, to = result.description;
  factors.batch_rank = scalars.batch_rank = 0;
  check(shoal_geqrf(context, &factors, &factors, &scalars, run.info(), nullptr));
  for (shoal_batch* x : {&from, &to})
    if (as_columns) x->batch_rank = 0, x->cols = run.batch, x->col_stride = n;
  const auto multiply = [&] { return shoal_ormqr(context, &factors, &scalars, &from, &to, run.info(), nullptr); };
  check(shoal_ormqr(context, &factors, &scalars, c, result, run.info(), nullptr));  // writes every info
  run.time_shoal(multiply, {c, result}, 2.0 * n * n);
  const Mat v = run.fetch(a, 0), factor = run.fetch(tau, 0);
  run.check_results([&](Index m) {
    Mat x = run.fetch(c, m);
    for (int k = n - 1; k >= 0; --k) {
      const Mat u(n, 1, [&](int i, int) { return i > k ? v(i, k) : Scalar(i == k); });
      x = x - u * (adjoint(u) * x * factor(k));
    }
    return ratio(run.fetch(result, m) - x, norm(x), n, run.dtype);
  });
}

const bool added = add("qr_long", time_long_qr) &&
                   add("ormqr_shared", [](Run& run) { time_shared_ormqr(run, false); }) &&
                   add("ormqr_columns", [](Run& run) { time_shared_ormqr(run, true); }) &&
                   add("geqrf", [](Run& run) { time_qr(run, Timed::geqrf); }) &&
                   add("qr", [](Run& run) { time_qr(run, Timed::qr); }) &&
                   add("householder_product", [](Run& run) { time_qr(run, Timed::householder_product); }) &&
                   add("ormqr", [](Run& run) { time_qr(run, Timed::ormqr); });

}  // namespace
}  // namespace shoal::bench
