#include "shoal/lstsq.hpp"

#include "support/fixture.hpp"

namespace shoal::test {
namespace {

constexpr LstsqOptions kByQr = {.driver = LstsqDriver::qr};

struct Solutions {
  Mats x, residuals, rank, values;
  std::vector<int> info;
};

// A = U diag(s) V^H of a known rank, with s from 4 down towards 1, so that the answer is known.
struct Known {
  Mat a, b, x, unreached;

  Known(int m, int n, int rank, int nrhs, shoal_dtype dtype, int seed) : b(random_matrix(m, nrhs, dtype, seed)) {
    const Mat u = block(random_unitary(m, dtype, seed), 0, 0, m, rank),
              v = block(random_unitary(n, dtype, seed + 1), 0, 0, n, rank);
    const Mat s(rank, 1, [&](int i, int) { return 4 - 3.0 * i / rank; });
    a = rounded(u * diagonal(s) * adjoint(v), dtype);
    x = v * diagonal(Mat(rank, 1, [&](int i, int) { return 1.0 / s(i); })) * (adjoint(u) * b);
    unreached = b - u * (adjoint(u) * b);
  }

  double error(const Mat& solution, shoal_dtype dtype) const {
    return ratio(solution - x, norm(b), std::max(a.rows(), a.cols()), dtype);
  }
  double residual_error(const Mat& squares, shoal_dtype dtype) const {
    const Mat gram = adjoint(unreached) * unreached;
    const Mat difference(b.cols(), 1, [&](int j, int) { return squares(j) - gram(j, j); });
    return ratio(difference, norm(adjoint(b) * b), a.rows(), dtype);
  }
};

class Lstsq : public Fixture {
 protected:
  Solutions solve(const Mats& a, const Mats& b, LstsqOptions options = {}, Layout layout = Layout::row_major,
                  const Mats& weights = {}) {
    const int count = int(b.size()), m = a[0].rows(), n = a[0].cols(), nrhs = b[0].cols();
    const int k = options.driver == LstsqDriver::qr ? 0 : std::min(m, n);
    const Array matrices(context, dtype, a, layout), sides(context, dtype, b, layout),
        x(context, dtype, count, n, nrhs, layout), residuals(context, real_dtype(dtype), count, nrhs, 1, layout),
        rank(context, SHOAL_INT32, count, 1, 1, layout), values(context, real_dtype(dtype), count, k, 1, layout);
    const Bytes before = matrices.bytes();
    const Info info(context, count);
    const shoal_lstsq_options c = options.to_c();
    check(weights.empty()
              ? shoal_lstsq(context.get(), matrices, sides, x, residuals, rank, values, info, &c)
              : shoal_lstsq_weighted(context.get(), matrices, sides, Array(context, real_dtype(dtype), weights, layout),
                                     x, residuals, rank, values, info, &c));
    EXPECT_EQ(matrices.bytes(), before);
    EXPECT_TRUE(x.gaps_untouched() && residuals.gaps_untouched() && rank.gaps_untouched());
    return {x.get(), residuals.get(), rank.get(), values.get(), info.get()};
  }

  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), b = described(dtype, rows), x = described(dtype, cols);
    const shoal_lstsq_options c = kByQr.to_c();
    return shoal_lstsq(context.get(), &a, &b, &x, nullptr, nullptr, nullptr, nullptr, &c);
  }

  void expect_solved(int m, int n, int rank, int nrhs, LstsqOptions options, Layout layout = Layout::row_major) {
    SCOPED_TRACE(std::to_string(m) + " x " + std::to_string(n) + " of rank " + std::to_string(rank));
    const Known known[] = {{m, n, rank, nrhs, dtype, 0}, {m, n, rank, nrhs, dtype, 2}};
    const int count = m <= 8 ? 70 : 2;
    const Solutions result = solve(several(count, [&](int k) { return known[k % 2].a; }),
                                   several(count, [&](int k) { return known[k % 2].b; }), options, layout);
    for (int k = 0; k < count; ++k) {
      EXPECT_EQ(result.info[k], 0);
      EXPECT_EQ(result.rank[k](0).real(), rank);
      EXPECT_LT(known[k % 2].error(result.x[k], dtype), kLimit);
      EXPECT_LT(known[k % 2].residual_error(result.residuals[k], dtype), kLimit);
      EXPECT_TRUE(same_bits(result.x[k], result.x[k % 2]));
      if (options.driver == LstsqDriver::svd && rank > 0) {
        EXPECT_NEAR(result.values[k](0).real(), 4, 4 * kLimit * m * epsilon(dtype));
      }
    }
  }

  void expect_flags(int m, int n, LstsqOptions options) {
    Mats a = several(6, [&](int k) { return random_matrix(m, n, dtype, k); }), b(6, random_matrix(m, 1, dtype, 9));
    const Solutions clean = solve(a, b, options);
    const double big = std::exp2(std::ilogb(largest_number(dtype)) - 30);
    a[0](m - 1, n - 1) = NAN, b[1](m - 1) = INFINITY, a[2] = a[2] * (1 / big), b[2] = b[2] * big;
    a[3] = a[3] * big, b[3] = b[3] * big, a[4] = a[4] * (1 / big), b[4] = b[4] * (1 / big);
    const Solutions result = solve(a, b, options);
    EXPECT_EQ(result.info, (std::vector{-1, -1, -4, 0, 0, 0}));
    for (const int k : {0, 1, 2}) {
      EXPECT_TRUE(all_nan(result.x[k]) && all_nan(result.residuals[k]) && all_nan(result.values[k]));
      EXPECT_EQ(result.rank[k](0).real(), 0);
    }
    for (const int k : {3, 4}) EXPECT_LT(ratio(result.x[k] - clean.x[k], norm(clean.x[k]), m, dtype), kLimit);
    EXPECT_TRUE(same_bits(result.x[5], clean.x[5]));
  }

  // Powers of two take a and b to the ends of the range, where norms overflow or the entries are subnormal.
  void expect_scale_free(int m, int n, LstsqOptions options) {
    const int top = std::ilogb(largest_number(dtype)), bottom = 4 - top + std::ilogb(epsilon(dtype));
    const Scalar turn = is_complex(dtype) ? Scalar(0, 1) : 1;
    const Mat a(m, n, [&](int i, int j) { return i == j ? -1.5 * turn : 1.25; }),
        b(m, 1, [](int i, int) { return i == 1 ? 1.75 : 1.5; });
    const std::pair<int, int> exponents[] = {{0, 0},           {0, top},      {top, top},    {top, 9},
                                             {bottom, bottom}, {bottom, -60}, {-60, bottom}, {-20, top - 20}};
    const Solutions result = solve(several(8, [&](int k) { return a * std::ldexp(1, exponents[k].first); }),
                                   several(8, [&](int k) { return b * std::ldexp(1, exponents[k].second); }), options);
    EXPECT_EQ(result.info, std::vector(8, 0));
    for (int k = 1; k < 8; ++k) {
      const Mat right = result.x[0] * std::ldexp(1, exponents[k].second - exponents[k].first);
      EXPECT_LT(ratio((result.x[k] - right) * (0.0625 / std::abs(right(0))), 1, std::max(m, n), dtype), kLimit)
          << m << " x " << n << ", " << k;
    }
  }
};

TEST_P(Lstsq, QrDriverSolvesTallAndSquareSystems) {
  for (const auto& [m, n] : served({{1, 1}, {3, 3}, {6, 3}, {7, 2}, {8, 4}})) {
    expect_solved(m, n, n, 1, kByQr);
    EXPECT_TRUE(ran_as_forced());
  }
  if (method == "thread" || method == "stream") return;
  for (const auto& [m, n] : {std::pair{9, 9}, {16, 8}, {32, 17}, {65, 7}, {70, 33}}) expect_solved(m, n, n, 3, kByQr);
}

TEST_P(Lstsq, QrDriverSolvesBothSidesOfEveryBound) {
  for (const auto& [m, n] : at_bounds(70, [](int k) { return Dimensions(k, std::min(k, 3)); }))
    expect_solved(m, n, n, 1, kByQr);
  for (const int n : orders_at_bounds(emulated ? 20 : 70)) expect_solved(n, n, n, 1, kByQr);
}

TEST_P(Lstsq, QrDriverTakesEveryLayout) {
  for (const Layout layout : kLayouts)
    expect_solved(5, 3, 3, 1, kByQr, layout), expect_solved(9, 5, 5, 2, kByQr, layout);
}

TEST_P(Lstsq, QrDriverFlagsTheFirstSmallDiagonalEntry) {
  if (served({{6, 4}}).empty()) GTEST_SKIP() << "the method takes fewer columns";
  for (const int m : {6, 4}) {
    const int n = 10 - m;
    const auto with_diagonal = [&](std::vector<double> d) {
      return Mat(m, n, [&](int i, int j) { return i == j ? d[i] : 0; });
    };
    const Mats a = {with_diagonal({1, 0, 0, 1}), with_diagonal({1, 2, 0.25, 1}), with_diagonal({1, 2, 0.3, 1}),
                    Mat(m, n)};
    const Solutions result = solve(a, Mats(4, random_matrix(m, 1, dtype, 0)), {0.125, LstsqDriver::qr});
    EXPECT_EQ(result.info, (std::vector{2, 3, 0, 1}));
    EXPECT_TRUE(all_nan(result.x[0]) && all_nan(result.x[1]) && all_nan(result.residuals[1]));
  }
}

TEST_P(Lstsq, QrDriverFlagsBadMatrices) { expect_flags(6, 3, kByQr); }

TEST_P(Lstsq, QrDriverSolvesAtBothEndsOfTheRange) { expect_scale_free(6, 3, kByQr), expect_scale_free(8, 4, kByQr); }

std::vector<Config> rows_named(std::initializer_list<std::string> names) {
  std::vector<Config> configs = every_method("lstsq");
  std::erase_if(configs, [&](const Config& config) { return std::ranges::count(names, config.method) == 0; });
  return configs;
}
std::vector<Config> all_but_the_tree() {
  std::vector<Config> configs = every_method("lstsq");
  std::erase_if(configs, [](const Config& config) { return config.method == "tree"; });
  return configs;
}
SHOAL_INSTANTIATE(Lstsq, all_but_the_tree());

Mat times_roots(const Mat& weights, const Mat& x) {
  return {x.rows(), x.cols(), [&](int i, int j) { return weights(i) == 0.0 ? 0.0 : x(i, j) * std::sqrt(weights(i)); }};
}

// For a matrix of full rank that is well conditioned, the residual is orthogonal to the columns.
void expect_minimal(const Mat& a, const Mat& b, const Solutions& found, int k, shoal_dtype dtype) {
  EXPECT_EQ(found.info[k], 0);
  EXPECT_EQ(found.rank[k](0).real(), std::min(a.rows(), a.cols()));
  const Mat left = b - a * found.x[k], squares = adjoint(left) * left;
  const double size = norm(a) * norm(found.x[k]) + norm(b);
  EXPECT_LT(ratio(adjoint(a) * left, norm(adjoint(a)) * size, a.cols(), dtype), kLimit);
  for (int j = 0; j < b.cols(); ++j)
    EXPECT_NEAR(found.residuals[k](j).real(), squares(j, j).real(), kLimit * epsilon(dtype) * norm(adjoint(b) * b));
}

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

SHOAL_INSTANTIATE(Weighted, rows_named({"lanes", "stream", "weighed", "tree"}));

using SharedMatrix = Lstsq;

TEST_P(SharedMatrix, SolvesAtAnyRankAndFailsEachSystemAlone) {
  for (const auto& [m, n, rank, nrhs] : {std::array{4, 4, 4, 1}, {9, 5, 3, 2}, {65, 7, 7, 1}, {20, 16, 16, 1}}) {
    const int count = m == 65 ? 133 : 10;
    const Known known(m, n, rank, nrhs, dtype, 0);
    const double shrink = std::ldexp(1, -40);
    Mats b = several(count, [&](int k) { return known.b * std::exp2(k % 3); });
    b[1](m - 1, nrhs - 1) = NAN, b[4] = known.b * (largest_number(dtype) / 64);
    std::vector codes(count, 0);
    codes[1] = -1, codes[4] = -4;
    for (const LstsqOptions& options : {LstsqOptions{}, kByQr}) {
      if (rank < n && options.driver == LstsqDriver::qr) continue;
      const Solutions found = solve({known.a * shrink}, b, options, m == 9 ? Layout::scattered : Layout::row_major);
      EXPECT_EQ(found.info, codes);
      for (const int k : {1, 4})
        EXPECT_TRUE(all_nan(found.x[k]) && all_nan(found.residuals[k]) && all_nan(found.values[k]) &&
                    found.rank[k](0) == 0.0);
      for (const int k : {0, 2, 5, count - 1}) {
        EXPECT_LT(known.error(found.x[k] * (shrink * std::exp2(-(k % 3))), dtype), kLimit);
        EXPECT_LT(known.residual_error(found.residuals[k] * std::exp2(-2 * (k % 3)), dtype), kLimit);
        EXPECT_EQ(found.rank[k](0).real(), rank);
        if (options.driver == LstsqDriver::qr) continue;
        EXPECT_NEAR(found.values[k](0).real() / shrink, 4, 4 * kLimit * m * epsilon(dtype));
      }
      EXPECT_TRUE(same_bits(found.x[count - 1], found.x[0]));
    }
  }
}

TEST_P(SharedMatrix, SolvesNeighboursOfAnySizeAtEveryLength) {
  const int far = std::ilogb(largest_number(dtype)) / 3;
  const auto size = [&](int k) { return k % 4 == 3 ? 0 : std::ldexp(1, (k % 4 - 1) * far); };
  for (const auto& [m, n] : {std::pair{8, 1}, {16, 2}, {17, 6}, {24, 8}, {49, 4}, {39, 11}}) {
    const Known known(m, n, n, 1, dtype, 0);
    const int count = n == 6 && !gpu ? 523 : 11;
    for (const LstsqOptions& options : {LstsqOptions{}, kByQr}) {
      const Solutions found = solve({known.a}, several(count, [&](int k) { return known.b * size(k); }), options);
      EXPECT_EQ(found.info, std::vector(count, 0));
      for (int k = 0; k < 3; ++k) {
        EXPECT_LT(known.error(found.x[k] * (1 / size(k)), dtype), kLimit) << m;
        EXPECT_LT(known.residual_error(found.residuals[k] * (1 / size(k) / size(k)), dtype), kLimit) << m;
      }
      EXPECT_EQ(norm(found.x[3]) + norm(found.residuals[3]), 0);
      for (int k = 4; k < count; ++k)
        EXPECT_TRUE(same_bits(found.x[k], found.x[k % 4]) && same_bits(found.residuals[k], found.residuals[k % 4]));
    }
  }
}

TEST_P(SharedMatrix, TakesRunsThatShareAMatrix) {
  // The batch is 2 x 37, and that of the matrices 2 x 1.
  Mats a = several(2, [&](int k) { return random_matrix(12, 3, dtype, k); });
  const Mats b = several(74, [&](int k) { return random_matrix(12, 1, dtype, 2 + k); });
  const Solutions found = solve(a, b);
  for (const int k : {0, 36, 37, 73}) expect_minimal(a[k / 37], b[k], found, k, dtype);
  a[0](0, 0) = NAN;
  const Solutions half = solve(a, b, kByQr);
  for (int k = 0; k < 74; ++k) EXPECT_EQ(half.info[k], k < 37 ? -1 : 0);
}

TEST_P(SharedMatrix, SvdDriverSolvesAtBothEndsOfTheRange) { expect_scale_free(9, 3, {}), expect_flags(9, 5, {}); }

SHOAL_INSTANTIATE(SharedMatrix, rows_named({"lanes_shared", "thread_shared", "shared"}));

using LstsqTree = Lstsq;

TEST_P(LstsqTree, SolvesTallSystemsAndFlagsBadOnes) {
  for (const LstsqOptions& options : {LstsqOptions{}, kByQr}) {
    const Mat a = random_matrix(1100, 6, dtype, 0), b = random_matrix(1100, 2, dtype, 1);
    expect_minimal(a, b, solve({a}, {b}, options), 0, dtype);
    expect_flags(520, 3, options), expect_scale_free(520, 3, options);
  }
}

SHOAL_INSTANTIATE(LstsqTree, rows_named({"tree"}));

using LstsqAnyMethod = Lstsq;

TEST_P(LstsqAnyMethod, FindsTheShortestSolutionAtAnyRank) {
  for (const auto& [m, n] : {std::pair{1, 1}, {4, 4}, {7, 3}, {3, 7}, {30, 12}, {12, 30}}) {
    const int full = std::min(m, n);
    for (const int rank : {full, full / 2}) expect_solved(m, n, rank, 2, {});
    expect_solved(m, n, full, 2, kByQr);
  }
  for (const Layout layout : kLayouts) expect_solved(9, 5, 4, 2, {}, layout), expect_solved(9, 12, 9, 2, kByQr, layout);
}

TEST_P(LstsqAnyMethod, CutsAtRcond) {
  const Mat a = diagonal(Mat(3, 1, [](int i, int) { return std::pow(0.25, i); })), b(3, 1, [](int, int) { return 1; });
  const Solutions result = solve({a}, {b}, {.rcond = 0.1});
  EXPECT_EQ(result.rank[0](0).real(), 2);
  EXPECT_NEAR(result.x[0](1).real(), 4, 1e-5);
  EXPECT_NEAR(result.x[0](2).real(), 0, 1e-5);
  EXPECT_NEAR(result.residuals[0](0).real(), 1, 1e-5);
}

TEST_P(LstsqAnyMethod, SolvesAtBothEndsOfTheRange) {
  for (const auto& [m, n] : {std::pair{4, 4}, {9, 3}, {3, 9}, {300, 3}})
    expect_scale_free(m, n, {}), expect_scale_free(m, n, kByQr);
}

TEST_P(LstsqAnyMethod, DefaultCutoffLiesBetweenFiveAndAHundredEps) {
  for (const auto& [m, cutoff] : {std::pair{2, 5}, {30, 30}, {700, 100}}) {
    const auto with = [&, m = m](double small) {
      return Mat(m, 2, [&](int i, int j) { return i != j ? 0 : (i == 0 ? 1 : small * epsilon(dtype)); });
    };
    const Mats a = {with(cutoff), with(cutoff + 1), with(1e-9)}, b(3, Mat(m, 1));
    const Mats ranks = solve(a, b).rank;
    EXPECT_EQ((std::vector{ranks[0](0).real(), ranks[1](0).real()}), (std::vector{1.0, 2.0}));
    EXPECT_EQ(solve(a, b, {.rcond = std::numeric_limits<double>::min()}).rank[2](0).real(), 2);
  }
}

TEST_P(LstsqAnyMethod, FindsTheRankAndTheResidualOfLongColumns) {
  // An intercept beside both indicators of a group, and a residual of 0.3 in every row.
  constexpr int kRows = 12'000;
  const Mat a(kRows, 3, [](int i, int j) { return j == 0 || (j == 1) == (i % 6 < 2); });
  const Mat b = rounded(Mat(kRows, 1, [](int i, int) { return i % 2 == 0 ? 0.3 : -0.3; }), dtype);
  const Solutions result = solve(Mats(3, a), Mats(3, b));
  EXPECT_EQ(result.rank[0](0).real(), 2);
  EXPECT_NEAR(result.residuals[0](0).real() / std::norm(b(0)) / kRows, 1, kLimit * epsilon(dtype));
}

TEST_P(LstsqAnyMethod, FindsTheShortestSolutionOfVeryWideSystems) {
  const Mat a = random_matrix(3, 2100, dtype, 0), y = random_matrix(3, 2, dtype, 1), x = adjoint(a) * y;
  for (const LstsqOptions& options : {LstsqOptions{}, kByQr}) {
    const Solutions found = solve({a}, {rounded(a * x, dtype)}, options);
    EXPECT_TRUE(ran(context, "qr:tree"));
    EXPECT_LT(ratio(found.x[0] - x, norm(x), 3, dtype), kLimit);
  }
}

TEST_P(LstsqAnyMethod, WeighsWideAndEmptySystems) {
  const Known known(3, 6, 3, 2, dtype, 0);
  const Mat w(3, 1, [](int i, int) { return i + 1; });
  for (const LstsqOptions& options : {LstsqOptions{}, kByQr}) {
    EXPECT_LT(known.error(solve({known.a}, {known.b}, options, Layout::pointers, {w}).x[0], dtype), kLimit);
    EXPECT_NEAR(solve({Mat(3, 0)}, {w}, options, Layout::row_major, {w}).residuals[0](0).real(), 36, 1e-4);
    EXPECT_EQ(norm(solve({Mat(0, 2)}, {Mat(0, 1)}, options, Layout::row_major, {Mat(0, 1)}).x[0]), 0);
  }
}

TEST_P(LstsqAnyMethod, FlagsBadMatrices) { expect_flags(9, 5, {}), expect_flags(5, 9, {}), expect_flags(5, 9, kByQr); }

TEST_P(LstsqAnyMethod, BroadcastsAndWorksInChunks) {
  const Known known(20, 10, 10, 1, dtype, 0);
  const Mats b = several(9, [&](int k) { return known.b * std::exp2(k); });
  context.set_scratch_cap(1 << 14);
  for (const LstsqOptions& options : {LstsqOptions{}, kByQr}) {
    for (const int copies : {1, 9}) {
      const Solutions result = solve(Mats(copies, known.a), b, options);
      for (int k = 0; k < 9; ++k) EXPECT_LT(known.error(result.x[k] * std::exp2(-k), dtype), kLimit);
    }
  }
}

TEST_P(LstsqAnyMethod, WorksInPlaceWithoutTheOtherOutputs) {
  const Known known(6, 6, 6, 2, dtype, 0);
  for (const LstsqOptions& options : {LstsqOptions{}, kByQr}) {
    const Array a(context, dtype, {known.a}), both(context, dtype, {known.b});
    const shoal_lstsq_options c = options.to_c();
    ASSERT_OK(shoal_lstsq(context.get(), a, both, both, nullptr, nullptr, nullptr, Info(context, 1), &c));
    EXPECT_LT(known.error(both.get()[0], dtype), kLimit);
  }
}

TEST_P(LstsqAnyMethod, RefusesWrongArguments) {
  const Array a(context, dtype, 1, 5, 3), b(context, dtype, 1, 5), x(context, dtype, 1, 3);
  const auto with = [&](const Array& sides, shoal_lstsq_options c) {
    return shoal_lstsq(context.get(), a, sides, x, nullptr, nullptr, nullptr, Info(context, 1), &c);
  };
  EXPECT_REFUSED(with(x, LstsqOptions{}.to_c()), SHOAL_INVALID_VALUE, "b must be 5 x 1, got 3 x 1");
  EXPECT_REFUSED(with(b, LstsqOptions{.rcond = NAN}.to_c()), SHOAL_INVALID_VALUE, "rcond must be finite");
  EXPECT_REFUSED(with(b, {sizeof(shoal_lstsq_options), 0, 2}), SHOAL_INVALID_VALUE, "driver must be");
  const Array weights(context, real_dtype(dtype), 1, 4);
  EXPECT_REFUSED(
      shoal_lstsq_weighted(context.get(), a, b, weights, x, nullptr, nullptr, nullptr, Info(context, 1), nullptr),
      SHOAL_INVALID_VALUE, "weights must be 5 x 1, got 4 x 1");
}

SHOAL_INSTANTIATE(LstsqAnyMethod, automatic_configs());

TEST(LstsqInCpp, FitsALine) {
  Context cpu = Context::cpu();
  const double a[] = {1, 0, 1, 1, 1, 2}, b[] = {0, 3, 0};
  double x[2], residual = 0, values[2];
  std::int32_t info = 1, rank = 0;
  lstsq(cpu, matrices(a, 1, 3, 2), vectors(b, 1, 3), vectors(x, 1, 2), scalars(&residual, 1), scalars(&rank, 1),
        vectors(values, 1, 2), &info);
  EXPECT_NEAR(residual, 6, 1e-13);
  EXPECT_EQ(rank, 2);
  lstsq(cpu, matrices(a, 1, 3, 2), vectors(b, 1, 3), vectors(x, 1, 2), &info, kByQr);
  EXPECT_NEAR(x[0], 1, 1e-14);
  const double weights[] = {1, 1, 0};
  lstsq_weighted(cpu, matrices(a, 1, 3, 2), vectors(b, 1, 3), vectors(weights, 1, 3), vectors(x, 1, 2), &info);
  EXPECT_NEAR(x[1], 3, 1e-14);
}

TEST(LstsqChecks, NoticeCorruptedResults) {
  const Known known(4, 2, 2, 1, SHOAL_FLOAT32, 0);
  EXPECT_GT(known.error(known.x * 1.01, SHOAL_FLOAT32), kLimit);
  EXPECT_GT(known.residual_error(Mat(1, 1), SHOAL_FLOAT32), kLimit);
}

}  // namespace
}  // namespace shoal::test
