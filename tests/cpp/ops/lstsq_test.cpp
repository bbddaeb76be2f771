#include "support/lstsq.hpp"

namespace shoal::test {
namespace {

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

std::vector<Config> for_the_qr_driver() {
  std::vector<Config> configs = every_method("lstsq");
  std::erase_if(configs, [](const Config& config) { return config.method == "tree" || config.method == "lanes_svd"; });
  return configs;
}
SHOAL_INSTANTIATE(Lstsq, for_the_qr_driver());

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

using TallSvdDriver = Lstsq;

TEST_P(TallSvdDriver, SolvesAtAnyRankInEveryLayout) {
  for (const auto& [m, n] : {std::pair{2, 1}, {6, 3}, {8, 4}, {8, 7}, {40, 12}, {70, 33}})
    for (const int rank : {n, n - 1, n / 2, 0}) expect_solved(m, n, rank, rank == n / 2 ? 3 : 1, {});
  for (const Layout layout : kLayouts) expect_solved(9, 5, 5, 2, {}, layout), expect_solved(9, 5, 4, 2, {}, layout);
}

TEST_P(TallSvdDriver, GivesTheSameBitsBesideSystemsOfAnotherRank) {
  for (const auto& [m, n] : {std::pair{6, 3}, {8, 4}, {20, 9}}) {
    const Known full(m, n, n, 2, dtype, 0), deficient(m, n, n - 1, 2, dtype, 1);
    const Mat faint(m, n, [&](int i, int j) { return full.a(i, j) * (j == 1 ? 256 * epsilon(dtype) : 1); });
    const Mats kinds = {full.a, deficient.a, faint, full.a * NAN, Mat(m, n)}, b(70, full.b);
    const auto kind = [](int k) { return k < 32 ? k % 5 : int{k == 69}; };
    const Solutions mixed = solve(several(70, [&](int k) { return kinds[kind(k)]; }), b);
    for (int each = 0; each < 5; ++each) {
      const Solutions alike = solve(Mats(70, kinds[each]), b);
      EXPECT_EQ(alike.rank[0](0).real(), (std::array{n, n - 1, n, 0, 0}[each]));
      for (int k = 0; k < 70; ++k) {
        if (kind(k) != each) continue;
        EXPECT_EQ(mixed.info[k], each == 3 ? -1 : 0);
        EXPECT_TRUE(each == 3 ||
                    (same_bits(mixed.x[k], alike.x[0]) && same_bits(mixed.values[k], alike.values[0]) &&
                     same_bits(mixed.residuals[k], alike.residuals[0]) && same_bits(mixed.rank[k], alike.rank[0])));
      }
    }
  }
}

TEST_P(TallSvdDriver, FindsADeficiencyThatTheDiagonalHides) {
  // With ones on the diagonal and -1 above it, one singular value is below 2^(2 - n), and the others are above 1.
  constexpr int kOrder = 14;
  const Mat a(kOrder + 1, kOrder, [](int i, int j) { return i == j ? 1 : -int{i < j}; }),
      b = random_matrix(kOrder + 1, 1, dtype, 0);
  const Solutions found = solve(Mats(3, a), Mats(3, b), {.rcond = 0.01});
  EXPECT_EQ(found.rank[0](0).real(), kOrder - 1);
  EXPECT_LT(norm(found.x[0]), norm(b));
  const Mat left = b - a * found.x[0];
  EXPECT_LT(ratio(found.residuals[0] - adjoint(left) * left, norm(adjoint(b) * b), kOrder, dtype), kLimit);
}

TEST_P(TallSvdDriver, LeavesOutAZeroColumnWithoutACutoff) {
  const Mat a(4, 3, [](int i, int j) { return i == j && j != 1 ? 2 : 0; }), b(4, 1, [](int, int) { return 1; });
  const Solutions found = solve(Mats(3, a), Mats(3, b), {.rcond = std::numeric_limits<double>::min()});
  EXPECT_EQ(found.rank[0](0).real(), 2);
  EXPECT_LT(ratio(found.x[0] - Mat(3, 1, [](int i, int) { return i == 1 ? 0 : 0.5; }), 1, 3, dtype), kLimit);
  EXPECT_NEAR(found.residuals[0](0).real(), 2, kLimit * epsilon(dtype));
}

TEST_P(TallSvdDriver, SolvesDeficientSystemsAtBothEndsOfTheRange) {
  const int top = std::ilogb(largest_number(dtype)), bottom = 4 - top + std::ilogb(epsilon(dtype));
  // Every entry of A is 1.5, and b has the mean 1.125.
  const Mat a(6, 3, [](int, int) { return 1.5; }), b(6, 1, [](int i, int) { return i % 2 == 0 ? 0.5 : 1.75; });
  for (const auto& [of_a, of_b] : {std::pair{0, top}, {top, top}, {top, 9}, {bottom, bottom}, {-60, bottom}}) {
    const Solutions found = solve(Mats(3, a * std::ldexp(1, of_a)), Mats(3, b * std::ldexp(1, of_b)));
    EXPECT_EQ(found.info[0], 0);
    EXPECT_EQ(found.rank[0](0).real(), 1);
    for (int i = 0; i < 3; ++i)
      EXPECT_NEAR(std::ldexp(found.x[0](i).real(), of_a - of_b), 0.25, kLimit * epsilon(dtype)) << of_a << " " << of_b;
  }
  EXPECT_EQ(solve(Mats(3, a * 0x1p-9), Mats(3, b * std::ldexp(1, top))).info[0], -4);
}

TEST_P(TallSvdDriver, SolvesAtBothEndsOfTheRange) { expect_scale_free(9, 3, {}), expect_flags(9, 5, {}); }

std::vector<Config> for_the_svd_driver() {
  std::vector<Config> configs = rows_named({"lanes_svd", "composite"});
  std::erase_if(configs, [](const Config& config) { return config.gpu; });
  return configs;
}
SHOAL_INSTANTIATE(TallSvdDriver, for_the_svd_driver());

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
    EXPECT_TRUE(ran(context, "qr:tree") || ran(context, "qr:tall"));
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
