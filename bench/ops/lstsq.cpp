#include "ops/lstsq.hpp"

#include "ops/qr.hpp"
#include "shoal/lstsq.h"
#include "shoal/testing.h"

namespace shoal::bench {
namespace {

using namespace test;

struct Case {
  int driver, rows;
  bool shared = false, weighted = false;
};

// Positive and real, and the same for each system.
Buffer make_weights(Run& run, int m) {
  const Buffer weights = run.empty(real_dtype(run.dtype), m);
  with_type(real_dtype(run.dtype), [&]<class T>() {
    std::vector<T> host(run.batch * m);
    for (std::size_t k = 0; k < host.size(); ++k) host[k] = T(1 + k % m % 5);
    check(shoal_testing_copy(run.context.get(), weights.data(), host.data(), weights.bytes));
  });
  return weights;
}

void time_lstsq(Run& run, Case c) {
  const int n = run.n, m = c.rows;
  const bool by_qr = c.driver == SHOAL_LSTSQ_QR;
  const Buffer matrices = run.random(m, n);
  Buffer a = matrices;
  if (c.shared) a.description.batch_strides[0] = 0, a.bytes /= run.batch;
  const Buffer b = run.random(m, 1), x = run.empty(run.dtype, n), residuals = run.empty(real_dtype(run.dtype), 1),
               rank = run.empty(SHOAL_INT32, 1), weights = c.weighted ? make_weights(run, m) : Buffer{};
  const shoal_lstsq_options options = {.struct_size = sizeof options, .driver = c.driver};
  const auto solve = [&] {
    return shoal_lstsq_weighted(run.context.get(), a, b, c.weighted ? &weights.description : nullptr, x, residuals,
                                rank, nullptr, run.info(), &options);
  };
  const double flops = c.shared && !c.weighted ? 4.0 * m * n : (2.0 * m + (by_qr ? -2.0 / 3 : 6) * n) * n * n;
  run.time_shoal(solve, {a, b, weights, x, residuals, rank}, flops);
  run.check_results([&](Index k) {
    // The weighted residual is orthogonal to the columns.
    const Mat matrix = run.fetch(matrices, c.shared ? 0 : k), side = run.fetch(b, k), solution = run.fetch(x, k);
    Mat left = side - matrix * solution;
    for (int i = 0; c.weighted && i < m; ++i) left(i) *= (1 + i % 5) / 5.0;
    const double size = norm(matrix) * (norm(matrix) * norm(solution) + norm(side));
    return ratio(adjoint(matrix) * left, size, m, run.dtype);
  });
  if (run.with_peers && m == 2 * n && !c.shared && !c.weighted) lstsq_peers(run, a, b, by_qr);
}

const bool added =
    add("lstsq", [](Run& run) { time_lstsq(run, {SHOAL_LSTSQ_SVD, 2 * run.n}); }) &&
    add("lstsq_gels", [](Run& run) { time_lstsq(run, {SHOAL_LSTSQ_QR, 2 * run.n}); }) &&
    add("lstsq_shared", [](Run& run) { time_lstsq(run, {SHOAL_LSTSQ_SVD, 9 * run.n + 2, true}); }) &&
    add("lstsq_weighted", [](Run& run) { time_lstsq(run, {SHOAL_LSTSQ_QR, 9 * run.n + 2, true, true}); }) &&
    add("lstsq_long", [](Run& run) { time_lstsq(run, {SHOAL_LSTSQ_SVD, long_rows(run)}); });

}  // namespace
}  // namespace shoal::bench
