#include "support/graded_values.hpp"
#include "support/svd_fixture.hpp"

namespace shoal::test {
namespace {

TEST_P(Svd, SolvesLapacksFamilies) {
  expect_families_accurate({{1, 1}, {2, 2}, {3, 3}, {4, 4}, {1, 3}, {4, 2}, {5, 6}, {8, 8}, {13, 9}, {3, 19}, {22, 22}},
                           {});
}

TEST_P(Svd, EachMethodSolvesLapacksFamilies) {
  expect_families_accurate({{3, 3}, {7, 5}, {11, 14}}, {.method = Method::bidiagonal});
  expect_families_accurate({{3, 3}, {7, 5}, {11, 14}}, {.max_sweeps = 14});
}

TEST_P(Svd, SolvesBothSidesOfEveryBound) {
  std::vector<Dimensions> shapes = served({{9, 8}, {12, 12}, {13, 13}, {17, 16}, {25, 25}, {70, 30}});
  for (const int n : orders_at_bounds(gpu && !emulated ? 200 : 33)) shapes.emplace_back(n, n);
  for (const Dimensions& tall : at_bounds(20, [](int m) { return Dimensions(m, 2); })) shapes.push_back(tall);
  for (const auto& [m, n] : shapes) {
    SCOPED_TRACE(n);
    const Mats a = {random_matrix(m, n, dtype, 0), with_singular_values(m, n, [](int k) { return k % 3; }, dtype, 1)};
    const Triplets result = solve(a);
    for (std::size_t k = 0; k < a.size(); ++k) expect_accurate(a[k], result, k);
  }
}

// The reduction leaves these as they are, so they reach the iteration or the merges with their zeros and ties.
TEST_P(Svd, SolvesHardBidiagonalMatrices) {
  if (method == "qr") GTEST_SKIP() << "these matrices are square";
  const double eps = epsilon(dtype);
  const auto entries = [&](int kind, int k, int n) -> std::pair<double, double> {
    const std::pair<double, double> kinds[] = {{0, 1},
                                               {k % 3 != 1, 1},
                                               {1, eps},
                                               {1, k % 4 == 3 ? 0 : 0.5},
                                               {1 + std::abs(k % 7 - 3), k % 7 == 6 ? std::sqrt(eps) : 1},
                                               {0.25, 1},
                                               {std::pow(eps, 2.0 * k / n), std::pow(eps, (2.0 * k + 1) / n)},
                                               {k == n / 2 ? 1 : eps, k % 2 * eps / 8}};
    return kinds[kind];
  };
  const int large = gpu && !emulated ? 90 : 6;
  for (const auto& shape : served({{4, 4}, {7, 7}, {15, 15}, {26, 26}, {large, large}})) {
    const int n = shape.first;
    const Mats a = several(16, [&](int m) {
      const Mat upper(n, n, [&](int i, int j) {
        return j == i ? entries(m / 2, i, n).first : (j == i + 1 ? entries(m / 2, i, n).second : 0);
      });
      return rounded(m % 2 == 0 ? upper : adjoint(upper), dtype);
    });
    const Triplets result = solve(a);
    for (std::size_t k = 0; k < a.size(); ++k) {
      SCOPED_TRACE(testing::Message() << "matrix " << k << " of order " << n);
      expect_accurate(a[k], result, k);
    }
  }
}

// The derivatives count values within 16 eps as tied.
TEST_P(Svd, KeepsEqualValuesTogether) {
  if (method != "merges") GTEST_SKIP() << "only divide and conquer parts equal values on purpose";
  const int n = 72;
  const Mat a(n, n, [](int i, int j) { return j == (i + 1) % n ? 1.375 : 0; });
  const Triplets result = solve({a});
  expect_accurate(a, result, 0);
  EXPECT_LT(result.s[0](0).real() - result.s[0](n - 1).real(), 8 * epsilon(dtype) * 1.375);
}

TEST_P(Svd, SolvesMatricesThatOverflowSharedMemory) {
  if (method != "block") GTEST_SKIP() << "only a block has shared memory";
  const int n = size_of(dtype) == 4 ? 141 : (size_of(dtype) == 8 ? 101 : 73);
  const Mats a = random(1, n, n);
  expect_accurate(a[0], solve(a), 0);
}

TEST_P(Svd, KeepsTheSmallValuesOfGradedMatricesInAnyOrder) {
  if (method == "qr") GTEST_SKIP() << "these matrices are square";
  const int widest = std::ilogb(largest_number(dtype)) * 3 / 5;
  for (const Method how : {Method::automatic, Method::jacobi, Method::bidiagonal}) {
    for (const auto& shape : served({{2, 2}, {4, 4}, {7, 7}, {13, 13}, {24, 24}}, {.method = how})) {
      const int n = shape.first;
      if (n == 24 && how != Method::automatic) continue;
      // The exponents of D span 8, 16 and `widest`, and ascend or are shuffled. The last matrix is not graded.
      Mats a = several(4, [&](int k) {
        const Mat c = random_definite(n, dtype, k);
        const int span = std::array{8, 16, widest, 0}[k], step = k == 1 ? 1 : 5;
        const auto d = [&](int i) { return std::ldexp(1, (i * step + k) % n * span / (n - 1) - span * 2 / 3); };
        return Mat(n, n, [&](int i, int j) { return c(i, j) * d(i) * d(j); });
      });
      const Triplets all = solve(a, {.method = how}), values = solve(a, {.method = how}, {.u = false, .vh = false});
      for (int k = 0; k < 3; ++k) {
        SCOPED_TRACE(testing::Message() << "matrix " << k << " of order " << n << " by method " << int(how));
        expect_accurate(a[k], all, k);
        const Mat right = definite_eigenvalues(a[k]);
        for (int i = 0; i < 2 * n; ++i)
          EXPECT_NEAR((i < n ? all : values).s[k](i % n).real() / right(i % n).real(), 1, kLimit * n * epsilon(dtype));
      }
      a = {a[3], a[3], a[3], a[0]};
      const Triplets moved = solve(a, {.method = how});
      EXPECT_TRUE(same_bits(moved.u[0], all.u[3]) && same_bits(moved.u[3], all.u[0]) &&
                  same_bits(moved.s[3], all.s[0]));
    }
  }
}

TEST_P(Svd, DiagonalMatricesGiveExactValues) {
  const double most = largest_number(dtype), least = std::ldexp(epsilon(dtype), 1 - std::ilogb(most));
  const Mat entries = rounded(
      Mat(7, 1, [&](int k, int) { return std::array{1e-25, -0.7, 3 * least, most, 0.0, 0.9, -0.7}[k]; }), dtype);
  for (const Method how : {Method::jacobi, Method::bidiagonal}) {
    for (const auto& [m, n] : served({{2, 2}, {4, 4}, {6, 8}, {17, 17}, {29, 26}, {40, 4}}, {.method = how})) {
      const auto with = [&, m = m, n = n](auto d) {
        return Mat(m, n, [&](int i, int j) { return i == j ? d(i) : 0.0; });
      };
      const Mats a = {Mat(m, n), with([](int) { return 1; }), with([&](int i) { return entries(i % 7); }),
                      with([&](int i) { return entries(5 + i % 2); }),
                      with([&](int i) { return (3 + i * i) * least; })};
      const Triplets result = solve(a, {.method = how}, {.full = true});
      for (std::size_t k = 0; k < a.size(); ++k) {
        std::vector<double> right(std::min(m, n));
        for (int i = 0; i < std::min(m, n); ++i) right[i] = std::abs(a[k](i, i));
        std::ranges::sort(right, std::greater{});
        for (int i = 0; i < std::min(m, n); ++i) EXPECT_EQ(result.s[k](i), right[i]) << m << " x " << n << ", " << k;
        expect_accurate(a[k], result, k);
      }
    }
  }
}

TEST_P(Svd, JacobiObeysItsLimits) {
  if (served({{4, 4}}, {.method = Method::jacobi}).empty()) GTEST_SKIP() << "this is not Jacobi's method";
  for (const auto& [m, n] : served({{4, 4}, {8, 7}, {12, 12}}, {.method = Method::jacobi})) {
    const Mat a = random_matrix(m, n, dtype, 0), ascending(m, n, [](int i, int j) { return i == j ? i + 1 : 0; });
    const Triplets stopped = solve({a, ascending}, {.max_sweeps = 1, .sort = false}),
                   loose = solve({a}, {.max_sweeps = 10, .tol = 0.2});
    EXPECT_EQ(stopped.info, (std::vector{int{SHOAL_INFO_NO_CONVERGENCE}, 0}));
    EXPECT_LT(residual(a, stopped.u[0], stopped.s[0], stopped.vh[0], dtype), kLimit);
    EXPECT_GT(orthogonality(stopped.u[0], dtype), kLimit);
    expect_same_values(ascending, stopped.s[1], Mat(n, 1, [](int i, int) { return i + 1; }));
    EXPECT_EQ(loose.info[0], 0);
    const double left = norm(adjoint(loose.u[0]) * loose.u[0] - identity(n));
    EXPECT_TRUE(left > 1e-3 && left < 0.2 * n) << left;
  }
}

TEST_P(Svd, TakesEveryLayout) {
  for (const auto& [m, n] : served({{3, 4}, {7, 6}, {8, 8}, {10, 13}, {11, 11}})) {
    const Mats a = random(n < 10 && method != "block" && method != "cusolver" ? 70 : 2, m, n);
    for (const Layout layout : kLayouts) {
      const Triplets result = solve(a, {}, {.layout = layout});
      for (std::size_t k = 0; k < a.size(); ++k) expect_accurate(a[k], result, k);
    }
  }
}

TEST_P(Svd, FlagsBadMatricesAndLeavesTheirNeighboursAlone) {
  for (const auto& [m, n] : served({{3, 3}, {6, 8}, {12, 11}, {10, 10}, {24, 3}})) {
    for (const Method how : {Method::jacobi, Method::bidiagonal}) {
      if (served({{m, n}}, {.method = how}).empty()) continue;
      Mats a = random(7, m, n);
      a[2] = Mat(m, n, [](int, int j) { return j == 0; });
      const Triplets clean = solve(a, {.method = how}, {.full = true});
      a[1](0, 0) = INFINITY, a[3](0, n - 1) = NAN,
              a[4] = Mat(m, n, [&](int, int) { return largest_number(dtype) / 2; });
      std::swap(a[0], a[6]);
      const Triplets result = solve(a, {.method = how}, {.full = true});
      EXPECT_EQ(result.info, (std::vector{0, -1, 0, -1, -4, 0, 0}));
      EXPECT_EQ(solve(a, {.method = how}, {.u = false, .vh = false}).info, result.info);
      for (const int k : {1, 3, 4}) EXPECT_TRUE(all_nan(result.u[k]) && all_nan(result.s[k]) && all_nan(result.vh[k]));
      for (const auto& [now, before] : {std::pair{0, 6}, {2, 2}, {5, 5}, {6, 0}})
        EXPECT_TRUE(same_bits(result.u[now], clean.u[before]) && same_bits(result.s[now], clean.s[before]) &&
                    same_bits(result.vh[now], clean.vh[before]));
    }
  }
}

TEST_P(Svd, ReturnsTheLeadingTripletsAndEitherSide) {
  for (const auto& shape : served({{4, 3}, {6, 7}, {8, 8}, {14, 10}, {11, 11}, {4, 21}})) {
    const int m = shape.first, n = shape.second;
    const Mats a = random(2, m, n);
    const Triplets all = solve(a), left = solve(a, {}, {.vh = false, .rank = 2}),
                   right = solve(a, {}, {.u = false, .rank = 2, .layout = Layout::column_major});
    for (std::size_t k = 0; k < a.size(); ++k) {
      const Mat s = block(all.s[k], 0, 0, 2, 1), v = adjoint(right.vh[k]), &u = left.u[k];
      expect_same_values(a[k], left.s[k], s), expect_same_values(a[k], right.s[k], s);
      const auto error = [&](const Mat& gram, const Mat& x) {
        return ratio(gram * x - x * diagonal(s) * diagonal(s), norm(gram), std::max(m, n), dtype) +
               orthogonality(x, dtype);
      };
      EXPECT_LT(error(a[k] * adjoint(a[k]), u), kLimit);
      EXPECT_LT(error(adjoint(a[k]) * a[k], v), kLimit);
    }
  }
}

TEST_P(Svd, WorksInPlaceAndInChunks) {
  context.set_scratch_cap(1);
  for (const auto& [m, n] : served({{3, 3}, {8, 5}, {12, 10}, {11, 11}, {20, 2}})) {
    Mats a = random(3, m, n);
    a[1] = Mat(m, n, [&](int i, int j) { return std::ldexp(1, -12 * (i == 0) - 12 * (j == 0)) * a[1](i, j); });
    const Array both(context, dtype, a, Layout::padded), s(context, real_dtype(dtype), 3, n),
        vh(context, dtype, 3, n, n);
    const Info info(context, 3);
    ASSERT_OK(shoal_svd(context.get(), both, both, s, vh, info, nullptr));
    for (std::size_t k = 0; k < a.size(); ++k) expect_accurate(a[k], {both.get(), s.get(), vh.get(), info.get()}, k);
  }
}

// A thread has no room for complex128 vectors beside QR.
std::vector<Config> configs_with_vectors() {
  std::vector<Config> configs = svd_configs("");
  std::erase_if(configs, [](const Config& c) { return c.method == "thread_qr" && c.dtype == SHOAL_COMPLEX128; });
  return configs;
}
SHOAL_INSTANTIATE(Svd, configs_with_vectors());

using SvdValues = Svd;

TEST_P(SvdValues, AreRightOnBothSidesOfEveryBound) {
  asks_for_vectors = false;
  std::vector<Dimensions> shapes = served({{19, 3}});
  for (const int n : orders_at_bounds(gpu && !emulated ? 200 : 25)) shapes.emplace_back(n, n);
  for (const auto& [m, n] : shapes) {
    SCOPED_TRACE(n);
    const Mat right(n, 1, [n = n](int k, int) { return (n - k) * 2 / 3; });
    const Mat a = with_singular_values(m, n, [&](int k) { return right(k).real(); }, dtype, 1);
    const Triplets result = solve({a, a * NAN}, {}, {.u = false, .vh = false});
    EXPECT_EQ(result.info, (std::vector{0, -1}));
    expect_same_values(a, result.s[0], right);
    EXPECT_TRUE(all_nan(result.s[1]));
  }
}

SHOAL_INSTANTIATE(SvdValues, svd_configs(""));

using SvdAnyMethod = Svd;

TEST_P(SvdAnyMethod, DoublePrecisionKeepsSmallSingularValues) {
  const double gap = 0x1p-22;
  const Mat a(2, 2, [&](int i, int j) { return i + j == 2 ? 1 + gap : 1; });
  const Mat s = solve({a}, {.precision = Precision::float64}).s[0];
  EXPECT_NEAR(s(0).real() * s(1).real() / gap, 1, 1e-6);
}

TEST_P(SvdAnyMethod, RefusesShapesThatFitNoForm) {
  const Array a(context, dtype, random(1, 4, 3)), s(context, real_dtype(dtype), 1, 3),
      two(context, real_dtype(dtype), 1, 2), four(context, real_dtype(dtype), 1, 4), full(context, dtype, 1, 4, 4);
  const Info info(context, 1);
  const shoal_svd_options hermitian = SvdOptions{.hermitian = true}.to_c(), unsorted = SvdOptions{.sort = false}.to_c();
  const auto call = [&](const shoal_batch* u, const Array& values, const shoal_batch* vh, const shoal_svd_options* c) {
    return shoal_svd(context.get(), a, u, values, vh, info, c);
  };
  EXPECT_REFUSED(call(nullptr, four, nullptr, nullptr), SHOAL_INVALID_VALUE, "s must be 3 x 1, got 4 x 1");
  EXPECT_REFUSED(call(full, two, nullptr, nullptr), SHOAL_INVALID_VALUE, "u must be 4 x 2, got 4 x 4");
  EXPECT_REFUSED(call(nullptr, s, full, nullptr), SHOAL_INVALID_VALUE, "vh must be 3 x 3, got 4 x 4");
  EXPECT_REFUSED(call(nullptr, s, nullptr, &hermitian), SHOAL_INVALID_VALUE, "a must be square");
  EXPECT_REFUSED(call(nullptr, two, nullptr, &unsorted), SHOAL_INVALID_VALUE, "need them sorted");
}

SHOAL_INSTANTIATE(SvdAnyMethod, automatic_configs());

TEST(SvdChecks, NoticeCorruptedResults) {
  const Mat s(2, 1, [](int i, int) { return 2 - i; }), q = identity(2), a = diagonal(s);
  EXPECT_EQ(residual(a, q, s, q, SHOAL_FLOAT32), 0);
  EXPECT_GT(residual(a, q, s * 1.0001, q, SHOAL_FLOAT32), kLimit);
  EXPECT_TRUE(descends_to_zero(s));
  EXPECT_FALSE(descends_to_zero(s * -1) || descends_to_zero(s * NAN));
}

}  // namespace
}  // namespace shoal::test
