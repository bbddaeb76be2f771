// qr and geqrf by every method but the tree.
#include "support/qr_fixture.hpp"

namespace shoal::test {
namespace {

TEST_P(Qr, FactorsLapacksFamilies) {
  for (const Shape s : served({{1, 1}, {2, 3}, {3, 3}, {4, 4}, {4, 2}, {7, 7}, {5, 18}, {35, 19}})) {
    if (slow() && s.m != 7) continue;
    const Family family = general_family(s.m, s.n, dtype);
    const Pair result = factor(family.matrices);
    EXPECT_TRUE(ran_as_forced());
    for (std::size_t k = 0; k < family.names.size(); ++k) {
      SCOPED_TRACE(family.names[k] + ", " + s.text());
      EXPECT_EQ(result.info[k], 0);
      expect_accurate(family.matrices[k], result.first[k], result.second[k]);
    }
  }
}

TEST_P(Qr, FormsQFromPanelsAndWhatIsLeftOfThem) {
  if (method != "lanes") GTEST_SKIP() << "the shapes are those around the panels of the lanes";
  for (const Shape s : served({{31, 4}, {32, 4}, {32, 5}, {35, 8}, {36, 8}, {70, 10}, {70, 15}, {37, 41}})) {
    SCOPED_TRACE(s.text());
    const Mats a = random(1, s);
    expect_accurate(a, factor(a));
    const Pair packed = pack(a);
    const Mat q = times_q(packed.first[0], packed.second[0], identity(s.m));
    EXPECT_LT(ratio(form(packed, s.m).first[0] - q, 1, s.m, dtype), kLimit);
  }
}

TEST_P(Qr, LongColumnsLoseNoMoreThanShortOnes) {
  if (method != "lanes" && method != "block") GTEST_SKIP() << "a vendor's sums, or no room for long columns";
  // Equal terms round the same way every time. The second column lies along the first.
  const int m = gpu ? 160'000 : 10'000;
  const Mat a = rounded(Mat(m, 2, [](int, int j) { return j == 0 ? 0.1 : 0.7; }), dtype);
  const Pair packed = pack({a});
  const Mat &r = packed.first[0], q = form(packed, 2).first[0], c = multiply(packed, {a}, {.adjoint = true}).first[0];
  const double root = std::sqrt(m), bound = kLimit * epsilon(dtype);
  for (const Mat* x : {&r, &c}) {
    for (const int j : {0, 1}) EXPECT_NEAR((*x)(0, j).real() / a(0, j).real() / root, -1, bound);
    EXPECT_LT(std::abs((*x)(1, 1)) / root, bound);
  }
  EXPECT_NEAR(q(m - 1, 0).real() * root, -1, bound);
}

TEST_P(Qr, KeepsColumnsOfAnySize) {
  for (const Shape s : served({{4, 3}, {12, 9}})) {
    const Mat x = random_matrix(s.m, s.n, dtype, 0);
    const double big = std::exp2(std::ilogb(largest_number(dtype)) - 30);
    const Mat sizes = diagonal(Mat(s.n, 1, [&](int j, int) { return j % 2 == 0 ? 1 / big : big; }));
    const Pair result = factor({x, x * sizes});
    EXPECT_EQ(norm(result.first[1] - result.first[0]), 0);
    EXPECT_EQ(norm(result.second[1] - result.second[0] * sizes), 0);
  }
}

TEST_P(Qr, PacksAsLapackDoes) {
  for (const Shape s : served({{3, 3}, {4, 2}, {9, 20}, {20, 18}})) {
    const Mat x = random_matrix(s.m, s.n, dtype, 0), triangle = rounded(upper(x), real_dtype(dtype));
    const Pair packed = pack({x, triangle});
    EXPECT_LT(residual(x, identity(s.m), times_q(packed.first[0], packed.second[0], upper(packed.first[0])), dtype),
              kLimit);
    EXPECT_LT(packed.first[0](0, 0).real() * x(0, 0).real(), 0);
    EXPECT_EQ(norm(packed.first[1] - triangle) + norm(packed.second[1]), 0);
  }
}

TEST_P(Qr, GivesTheSameBitsInEveryLayout) {
  for (const Shape s : served({{3, 3}, {4, 3}, {6, 5}, {19, 17}})) {
    if (slow() && s.m != 6) continue;
    const Mats a = random(s.m < 10 && !slow() ? 70 : 2, s);
    const Pair expected = factor(a), packed = pack(a), product = multiply(packed, a, {}), q = form(packed, s.n);
    for (const Layout layout : kLayouts) {
      const Pair result = factor(a, false, layout), again = pack(a, layout);
      const Pair product_again = multiply(packed, a, {}, layout), q_again = form(packed, s.n, layout);
      for (std::size_t k = 0; k < a.size(); ++k) {
        EXPECT_TRUE(same_bits(result.first[k], expected.first[k]) && same_bits(result.second[k], expected.second[k]));
        EXPECT_TRUE(same_bits(again.first[k], packed.first[k]) && same_bits(again.second[k], packed.second[k]));
        EXPECT_TRUE(same_bits(product_again.first[k], product.first[k]) && same_bits(q_again.first[k], q.first[k]));
      }
    }
  }
}

TEST_P(Qr, FlagsBadMatricesAndLeavesTheirNeighboursAlone) {
  for (const Shape s : served({{3, 3}, {10, 6}, {36, 34}})) {
    if (slow() && s.m != 10) continue;
    Mats a = random(7, s);
    const Pair clean = factor(a);
    a[1](0, s.n - 1) = INFINITY, a[3](s.m - 1, 0) = NAN;
    a[4] = Mat(s.m, s.n, [&](int, int) { return largest_number(dtype) * 0.75; });
    std::swap(a[0], a[6]);
    const Pair result = factor(a), packed = pack(a);
    EXPECT_EQ(result.info, (std::vector{0, -1, 0, -1, -4, 0, 0}));
    EXPECT_EQ(packed.info, result.info);
    for (const int k : {1, 3, 4})
      for (const Pair* each : {&result, &packed}) EXPECT_TRUE(all_nan(each->first[k]) && all_nan(each->second[k]));
    for (const auto& [now, before] : {std::pair{0, 6}, {2, 2}, {5, 5}, {6, 0}})
      EXPECT_TRUE(same_bits(result.first[now], clean.first[before]) &&
                  same_bits(result.second[now], clean.second[before]));
  }
}

TEST_P(Qr, WorksInPlace) {
  for (const Shape s : served({{4, 3}, {21, 18}})) {
    const Mats a = random(2, s);
    const Array both(context, dtype, a, Layout::padded), tau(context, dtype, 2, s.n);
    const Info info(context, 2);
    ASSERT_OK(shoal_geqrf(context.get(), both, both, tau, info, nullptr));
    const Mats r = several(2, [&](int k) { return upper(block(both.get()[k], 0, 0, s.n, s.n)); });
    ASSERT_OK(shoal_householder_product(context.get(), both, tau, both, info, nullptr));
    expect_accurate(a, {both.get(), r, info.get()});
  }
}

TEST_P(Qr, FactorsBothSidesOfEveryBound) {
  const int most = emulated ? (slow() ? 18 : (method == "cyclic" ? 193 : 66)) : (gpu ? 260 : 34);
  std::vector<Dimensions> shapes = at_bounds(most, [](int n) { return Dimensions(n, n); });
  for (const Dimensions& s : at_bounds(slow() ? 70 : 1030, [](int m) { return Dimensions(m, 3); })) shapes.push_back(s);
  for (const Dimensions& s : served({{1, 4}, {5, 4}, {30, 33}, {48, 40}, {40, 49}, {65, 7}})) shapes.push_back(s);
  if (method == "strips" && !emulated)
    for (const Dimensions& s : served({{300, 300}, {2048, 37}, {2049, 37}, {4096, 21}})) shapes.push_back(s);
  if (method == "cyclic")
    for (const Dimensions& s : served({{65, 64}, {80, 97}, {129, 100}})) shapes.push_back(s);
  for (const Shape s : shapes) {
    SCOPED_TRACE(s.text());
    const Mats a = random(slow() || s.m > 40 ? 1 : 3, s);
    expect_accurate(a, factor(a, s.m <= 130));
  }
}

// The row "panels" covers the team's panels, and "tree" and "tall" have tests of their own.
std::vector<Config> factor_configs() {
  std::vector<Config> configs = every_method("qr");
  std::erase_if(configs, [](const Config& config) { return config.method == "tree" || config.method == "tall"; });
  for (const Config& config : every_method("qr_panel"))
    if (config.method != "team") configs.push_back(config);
  return configs;
}
SHOAL_INSTANTIATE(Qr, factor_configs());

using QrAnyMethod = Qr;

TEST_P(QrAnyMethod, FactorsLargeMatricesWithinTheScratchCap) {
  context.set_scratch_cap(1 << 16);
  std::vector<Shape> shapes = {{260, 70}, {1030, 18}, {6, 1100}};
  if (!emulated) shapes.insert(shapes.end(), {{128, 128}, {200, 210}, {5000, 20}});
  for (const Shape s : shapes) {
    SCOPED_TRACE(s.text());
    const Mats a = random(2, s);
    const Pair result = factor(a), product = multiply(pack(a), a, {.adjoint = true});
    expect_accurate(a, result);
    EXPECT_LT(ratio(block(product.first[1], 0, 0, s.k(), s.n) - result.second[1], norm(a[1]), s.m, dtype), kLimit);
  }
}

// What is left of such columns shrinks by eps at each step, until its squares underflow.
TEST_P(QrAnyMethod, KeepsQOrthonormalWhenLongColumnsRepeat) {
  if (emulated) GTEST_SKIP() << "too slow in the fiber runner";
  const Mat x = random_matrix(1100, 1, dtype, 0), ones(1, 28, [](int, int) { return 1; });
  const Mats a = {x * ones, Mat(1100, 28, [](int, int) { return 1; })};
  expect_accurate(a, factor(a));
}

TEST_P(QrAnyMethod, TakesEmptyMatrices) {
  const Pair result = factor(Mats(2, Mat(3, 0)), true), packed = pack(Mats(2, Mat(3, 0)));
  EXPECT_EQ(result.info, std::vector(2, 0));
  EXPECT_EQ(norm(result.first[1] - identity(3)) + norm(form(packed, 3).first[1] - identity(3)), 0);
  const Mats c = random(2, {3, 2});
  EXPECT_EQ(norm(multiply(packed, c, {}).first[1] - c[1]), 0);
}

TEST_P(QrAnyMethod, RefusesWrongShapes) {
  const Array a(context, dtype, 1, 5, 3), b(context, dtype, 1, 5, 3), square(context, dtype, 1, 4, 4),
      tau(context, dtype, 1, 3), long_tau(context, dtype, 1, 4), narrow(context, dtype, 1, 5, 2);
  const Info info(context, 1);
  shoal_context* c = context.get();
  EXPECT_REFUSED(shoal_qr(c, a, b, square, info, nullptr), SHOAL_INVALID_VALUE, "r must be 3 x 3, got 4 x 4");
  EXPECT_REFUSED(shoal_geqrf(c, a, b, long_tau, info, nullptr), SHOAL_INVALID_VALUE, "tau must be 3 x 1");
  EXPECT_REFUSED(shoal_householder_product(c, a, long_tau, b, info, nullptr), SHOAL_INVALID_VALUE, "at most 3 entries");
  EXPECT_REFUSED(shoal_householder_product(c, a, tau, narrow, info, nullptr), SHOAL_INVALID_VALUE,
                 "from 3 to 5 columns");
  EXPECT_REFUSED(shoal_ormqr(c, a, tau, square, square, info, nullptr), SHOAL_INVALID_VALUE, "c must be 5 x 4");
  EXPECT_TRUE(all_nan(b.get()[0]));
}

SHOAL_INSTANTIATE(QrAnyMethod, automatic_configs());

TEST(QrInCpp, FactorsAndMultiplies) {
  Context cpu = Context::cpu();
  const double a[] = {3, 4};
  double q[2], r = 0, factors[2], tau = 0, product[2];
  std::int32_t info = 1;
  qr(cpu, matrices(a, 1, 2, 1), matrices(q, 1, 2, 1), scalars(&r, 1), &info);
  EXPECT_NEAR(r, -5, 1e-14);
  EXPECT_NEAR(q[1], -0.8, 1e-15);
  geqrf(cpu, matrices(a, 1, 2, 1), matrices(factors, 1, 2, 1), vectors(&tau, 1, 1), &info);
  ormqr(cpu, vectors(factors, 1, 2), scalars(&tau, 1), matrices(a, 1, 1, 2), matrices(product, 1, 1, 2), &info,
        {.left = false});
  EXPECT_NEAR(product[0], -5, 1e-14);
  householder_product(cpu, vectors(factors, 1, 2), scalars(&tau, 1), vectors(product, 1, 2), &info);
  EXPECT_NEAR(product[1], -0.8, 1e-15);
}

TEST(QrChecks, NoticeAnErrorInASmallColumn) {
  const Mat a = diagonal(Mat(2, 1, [](int i, int) { return i == 0 ? 1 : 1e-10; }));
  Mat r = a;
  EXPECT_EQ(residual(a, identity(2), r, SHOAL_FLOAT32), 0);
  r(1, 1) *= 1.0001;
  EXPECT_GT(residual(a, identity(2), r, SHOAL_FLOAT32), kLimit);
}

}  // namespace
}  // namespace shoal::test
