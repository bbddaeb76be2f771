#include "support/lstsq.hpp"

namespace shoal::test {
namespace {

class Weighted : public Lstsq {
 protected:
  Mat weights(int m, int seed) const {
    return rounded(Mat(m, 1, [&](int i, int) { return 0.1 + (i * 7 + seed) % 11; }), dtype);
  }

  const int rows = method == "tree" ? 600 : 21;
  const std::vector<LstsqOptions> drivers =
      method == "weighed" || method == "tree" ? std::vector<LstsqOptions>{kByQr, {}} : std::vector{kByQr};
};

TEST_P(Weighted, MinimizesTheWeightedSum) {
  const int count = method == "tree" ? 2 : 35;
  for (const auto& [n, nrhs, layout] : {std::tuple{1, 1, Layout::scattered},
                                        {3, 1, Layout::padded},
                                        {7, 1, Layout::row_major},
                                        {4, 2, Layout::column_major}}) {
    const Mats b = several(count, [&](int k) { return random_matrix(rows, nrhs, dtype, k); });
    for (const auto& [matrices, vectors] : {std::pair{count, count}, {1, count}, {count, 1}, {1, 1}}) {
      if (n != 3 && (matrices != 1 || vectors == 1)) continue;
      const Mats a = several(matrices, [&](int k) { return random_matrix(rows, n, dtype, 50 + k); }),
                 w = several(vectors, [&](int k) { return weights(rows, k); });
      for (const LstsqOptions& options : drivers) {
        const Solutions found = solve(a, b, options, layout, w);
        for (const int k : {0, count - 1}) {
          const Mat weighed = times_roots(w[k % vectors], a[k % matrices]);
          expect_minimal(weighed, times_roots(w[k % vectors], b[k]), found, k, dtype);
          if (options.driver == LstsqDriver::qr || n != 1) continue;
          EXPECT_NEAR(std::norm(found.values[k](0)) / norm(adjoint(weighed) * weighed), 1, kLimit * epsilon(dtype));
        }
      }
    }
  }
}

TEST_P(Weighted, DropsRowsOfZeroWeightAndFailsBadWeights) {
  Mats a(6, random_matrix(rows, 3, dtype, 0)), b(6, random_matrix(rows, 1, dtype, 1)), w(6, weights(rows, 0));
  for (Mat& each : w) each(0) = each(rows - 1) = 0;
  a[1](0, 1) = NAN, a[1](rows - 1, 2) = largest_number(dtype), b[1](rows - 1) = INFINITY;
  w[2](3) = -1e-30, w[3](rows - 2) = INFINITY, w[4](1) = NAN, b[5](1) = NAN;
  for (const LstsqOptions& options : drivers) {
    const Solutions found = solve(a, b, options, Layout::row_major, w);
    EXPECT_EQ(found.info, (std::vector{0, 0, -1, -1, -1, -1}));
    expect_minimal(times_roots(w[0], a[0]), times_roots(w[0], b[0]), found, 0, dtype);
    EXPECT_TRUE(same_bits(found.x[1], found.x[0]) && same_bits(found.residuals[1], found.residuals[0]));
    for (int k = 2; k < 6; ++k)
      EXPECT_TRUE(all_nan(found.x[k]) && all_nan(found.residuals[k]) && found.rank[k](0) == 0.0);
    const Solutions nothing = solve({a[1]}, {b[1]}, options, Layout::row_major, {Mat(rows, 1)});
    EXPECT_EQ(nothing.info[0], options.driver == LstsqDriver::qr ? 1 : 0);
  }
}

TEST_P(Weighted, SolvesWhereTheWeighedEntriesLeaveTheRange) {
  const int far = (std::ilogb(largest_number(dtype)) - 15) / 2 * 2;
  const Mat a = random_matrix(rows, 3, dtype, 0), b = random_matrix(rows, 1, dtype, 1), w = weights(rows, 0);
  // The exponents of a, of b and of the weights.
  const int exponents[][3] = {
      {0, 0, 0}, {far, far, far}, {-far, -far, -far}, {far, far / 2, -far}, {-far, -far / 2, far}};
  const auto scaled = [&](const Mat& x, int which) {
    return several(5, [&](int k) { return x * std::ldexp(1, exponents[k][which]); });
  };
  for (const LstsqOptions& options : drivers) {
    const Solutions found = solve(scaled(a, 0), scaled(b, 1), options, Layout::row_major, scaled(w, 2));
    EXPECT_EQ(found.info, std::vector(5, 0));
    for (int k = 1; k < 5; ++k) {
      const Mat x = found.x[k] * std::ldexp(1, exponents[k][0] - exponents[k][1]);
      EXPECT_LT(ratio(x - found.x[0], norm(found.x[0]), 3, dtype), kLimit) << k;
    }
    EXPECT_EQ(found.residuals[1](0).real(), INFINITY);
    EXPECT_EQ(found.residuals[2](0).real(), 0);
    for (const int k : {3, 4})
      EXPECT_NEAR(found.residuals[k](0).real() / found.residuals[0](0).real(), 1, kLimit * epsilon(dtype));
  }
}

TEST_P(Weighted, KeepsTheLightRowsBesideHeavyOnesInAnyPlace) {
  const double heavy = std::pow(epsilon(dtype), -1.1);
  for (const auto& [m, n] : {std::pair{rows, 4}, {method == "tree" ? 4500 : 6, 3}, {method == "tree" ? rows : 4, 4}}) {
    // Columns are not pivoted, so the heavy row 1 must not begin with a small entry.
    const Mat a =
        random_matrix(m, n, dtype, 3) + Mat(m, n, [](int i, int j) { return i == j ? 3 : int(i == 1 && j == 0); });
    const Mat x = random_matrix(n, 1, dtype, 4), b = rounded(a * x, dtype);
    Mats w(4, weights(m, 0));
    w[1](m - 1) = w[2](1) = w[3](m - 2) = w[3](m / 3) = heavy;
    for (LstsqOptions options : drivers) {
      options.rcond = -1;
      const Solutions found = solve(Mats(4, a), Mats(4, b), options, Layout::row_major, w);
      for (int k = 0; k < 4; ++k) EXPECT_LT(ratio(found.x[k] - x, norm(x), n, dtype), kLimit) << m << ", " << k;
      const Solutions alone = solve(Mats(4, a), Mats(4, b), options, Layout::row_major, {w[0], w[0], w[0], w[0]});
      EXPECT_TRUE(same_bits(found.x[0], alone.x[0]));
      const Solutions shared = solve({a}, Mats(40, b), options, Layout::row_major, {w[1]});
      EXPECT_LT(ratio(shared.x[39] - x, norm(x), n, dtype), kLimit) << m;
    }
  }
}

SHOAL_INSTANTIATE(Weighted, rows_named({"lanes", "stream", "weighed", "tree"}));

}  // namespace
}  // namespace shoal::test
