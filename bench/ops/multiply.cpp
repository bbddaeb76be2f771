#include "ops/multiply.hpp"

#include "shoal/multiply.h"

namespace shoal::bench {
namespace {

using namespace test;

double product_ratio(const Mat& found, const Mat& left, const Mat& right, shoal_dtype dtype) {
  return ratio(found - left * right, norm(left) * norm(right), left.cols(), dtype);
}

void time_matmul(Run& run, int m, int k, int n) {
  const Buffer a = run.random(m, k), b = run.random(k, n), c = run.empty(run.dtype, m, n);
  check(shoal_matmul(run.context.get(), a, b, c, run.info(), nullptr));
  run.time_shoal([&] { return shoal_matmul(run.context.get(), a, b, c, nullptr, nullptr); }, {a, b, c},
                 2.0 * m * k * n);
  run.check_results(
      [&](Index i) { return product_ratio(run.fetch(c, i), run.fetch(a, i), run.fetch(b, i), run.dtype); });
  if (run.with_peers) matmul_peers(run, a, b, m, k, n);
}

void time_gram(Run& run) {
  const int n = run.n, m = 8 * n;
  const Buffer a = run.random(m, n), g = run.empty(run.dtype, n, n);
  check(shoal_gram(run.context.get(), a, nullptr, g, run.info(), nullptr));
  run.time_shoal([&] { return shoal_gram(run.context.get(), a, nullptr, g, nullptr, nullptr); }, {a, g},
                 double(m) * n * n);
  run.check_results(
      [&](Index i) { return product_ratio(run.fetch(g, i), adjoint(run.fetch(a, i)), run.fetch(a, i), run.dtype); });
  if (run.with_peers) matmul_peers(run, a, a, n, m, n);
}

void time_congruence(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n), b = run.random(n, n, Input::hermitian), c = run.empty(run.dtype, n, n);
  check(shoal_congruence(run.context.get(), a, b, c, run.info(), nullptr));
  run.time_shoal([&] { return shoal_congruence(run.context.get(), a, b, c, nullptr, nullptr); }, {a, b, c},
                 3.0 * n * n * n);
  run.check_results([&](Index i) {
    return product_ratio(run.fetch(c, i), run.fetch(a, i) * run.fetch(b, i), adjoint(run.fetch(a, i)), run.dtype);
  });
}

const bool added = add("matmul", [](Run& run) { time_matmul(run, run.n, run.n, run.n); }) &&
                   add("matmul_vector", [](Run& run) { time_matmul(run, run.n, run.n, 1); }) &&
                   add("matmul_tall", [](Run& run) { time_matmul(run, 8 * run.n, run.n, run.n); }) &&
                   add("matmul_long", [](Run& run) { time_matmul(run, run.n, 7 * run.n - 1, run.n); }) &&
                   add("gram", time_gram) && add("congruence", time_congruence);

}  // namespace
}  // namespace shoal::bench
