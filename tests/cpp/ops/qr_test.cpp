#include "shoal/qr.hpp"

#include "support/fixture.hpp"

namespace shoal::test {
namespace {

struct Shape {
  int m, n;
  int k() const { return std::min(m, n); }
  Shape(int rows, int cols) : m(rows), n(cols) {}
  Shape(Dimensions both) : Shape(both.first, both.second) {}
  std::string text() const { return std::to_string(m) + " x " + std::to_string(n); }
};

// Q and R, or factors and tau.
struct Pair {
  Mats first, second;
  std::vector<int> info;
};

// The worst column of A - Q R against its own norm.
double residual(const Mat& a, const Mat& q, const Mat& r, shoal_dtype dtype) {
  const Mat error = a - q * r;
  const double smallest = 4096 / (largest_number(dtype) * epsilon(dtype));
  double worst = 0;
  for (int j = 0; j < a.cols(); ++j) {
    const double size = std::max(norm(block(a, 0, j, a.rows(), 1)), smallest);
    worst = std::max(worst, ratio(block(error, 0, j, a.rows(), 1), size, a.rows(), dtype));
  }
  return worst;
}

// Q C by the definition of LAPACK's format.
Mat times_q(const Mat& factors, const Mat& tau, Mat c) {
  for (int k = tau.rows() - 1; k >= 0; --k) {
    const Mat v(factors.rows(), 1, [&](int i, int) { return i > k ? factors(i, k) : Scalar(i == k); });
    c = c - v * (adjoint(v) * c * tau(k));
  }
  return c;
}

class Qr : public Fixture {
 protected:
  // Small matrices reach a panel's method only if they are made to go by panels.
  Qr() {
    if (GetParam().operation == "qr_panel")
      check(shoal_testing_force(context.get(), ("qr:panels reflect:" + method + " qr_panel:" + method).c_str()));
  }

  template <class Call>
  Pair run(const Mats& a, Shape first, Shape second, Layout layout, Call call) {
    const int count = int(a.size());
    const Array input(context, dtype, a, layout), x(context, dtype, count, first.m, first.n, layout),
        y(context, dtype, count, second.m, second.n, layout);
    const Bytes before = input.bytes();
    const Info info(context, count);
    check(call(context.get(), input, x, y, info, nullptr));
    EXPECT_EQ(input.bytes(), before);
    EXPECT_TRUE(x.gaps_untouched() && y.gaps_untouched());
    return {x.get(), y.get(), info.get()};
  }
  Pair factor(const Mats& a, bool complete = false, Layout layout = Layout::row_major) {
    const Shape s = {a[0].rows(), a[0].cols()};
    const int k = complete ? s.m : s.k();
    return run(a, {s.m, k}, {k, s.n}, layout, shoal_qr);
  }
  Pair pack(const Mats& a, Layout layout = Layout::row_major) {
    const Shape s = {a[0].rows(), a[0].cols()};
    return run(a, s, {s.k(), 1}, layout, shoal_geqrf);
  }

  // Multiplies in place. What must not be read is NaN.
  Pair multiply(const Pair& packed, const Mats& c, OrmqrOptions options, Layout layout = Layout::row_major) {
    const Array factors(context, dtype, spoiled(packed.first), layout), tau(context, dtype, packed.second, layout),
        both(context, dtype, c, layout);
    const Info info(context, int(c.size()));
    const shoal_ormqr_options given = options.to_c();
    check(shoal_ormqr(context.get(), factors, tau, both, both, info, &given));
    EXPECT_TRUE(both.gaps_untouched());
    return {both.get(), {}, info.get()};
  }
  Pair form(const Pair& packed, int cols, Layout layout = Layout::row_major) {
    const int count = int(packed.first.size());
    const Array factors(context, dtype, spoiled(packed.first), layout), tau(context, dtype, packed.second, layout),
        q(context, dtype, count, packed.first[0].rows(), cols, layout);
    const Info info(context, count);
    check(shoal_householder_product(context.get(), factors, tau, q, info, nullptr));
    return {q.get(), {}, info.get()};
  }
  static Mats spoiled(Mats factors) {
    for (Mat& f : factors) f = Mat(f.rows(), f.cols(), [&](int i, int j) { return i > j ? f(i, j) : Scalar(NAN); });
    return factors;
  }

  void expect_accurate(const Mat& a, const Mat& q, const Mat& r) {
    EXPECT_LT(residual(a, q, r, dtype), kLimit);
    EXPECT_LT(orthogonality(q, dtype), kLimit);
    EXPECT_EQ(norm(r - upper(r)), 0);
    for (int k = 0; k < std::min(r.rows(), r.cols()); ++k) EXPECT_EQ(r(k, k).imag(), 0);
  }
  void expect_accurate(const Mats& a, const Pair& result) {
    EXPECT_EQ(result.info, std::vector(a.size(), 0));
    for (std::size_t k = 0; k < a.size(); ++k) expect_accurate(a[k], result.first[k], result.second[k]);
  }

  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), tau = described(dtype, std::min(rows, cols));
    return shoal_geqrf(context.get(), &a, &a, &tau, nullptr, nullptr);
  }

  Mats random(int count, Shape s, int seed = 0) const {
    return several(count, [&](int k) { return random_matrix(s.m, s.n, dtype, seed + k); });
  }
  // The fiber runner is slow on the many threads of a block.
  bool slow() const { return emulated && method == "block"; }
};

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
  if (method == "cyclic")
    for (const Dimensions& s : served({{65, 64}, {80, 97}, {129, 100}})) shapes.push_back(s);
  for (const Shape s : shapes) {
    SCOPED_TRACE(s.text());
    const Mats a = random(slow() || s.m > 40 ? 1 : 3, s);
    expect_accurate(a, factor(a, s.m <= 130));
  }
}

// The row "panels" covers the team's panels, the tree has tests of its own, and "cyclic" has no complex kernels.
std::vector<Config> factor_configs() {
  std::vector<Config> configs = every_method("qr");
  std::erase_if(configs, [](const Config& config) {
    return config.method == "tree" || (config.method == "cyclic" && is_complex(config.dtype));
  });
  for (const Config& config : every_method("qr_panel"))
    if (config.method != "team") configs.push_back(config);
  return configs;
}
SHOAL_INSTANTIATE(Qr, factor_configs());

class Reflect : public Qr {
  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), tau = described(dtype, std::min(rows, cols));
    return shoal_ormqr(context.get(), &a, &tau, &a, &a, nullptr, nullptr);
  }
};

TEST_P(Reflect, MultipliesColumnsWhoseNormOverflows) {
  for (const Shape s : served({{4, 2}, {36, 18}})) {
    const Pair packed = pack({Mat(s.m, s.n, [](int i, int j) { return i / 2 != j ? 0 : (i % 2 == 0 ? 64 : 1); })});
    const Mat ones(s.m, 1, [](int, int) { return 1; });
    const double big = std::ldexp(1.5, std::ilogb(largest_number(dtype)));
    const Pair result = multiply(packed, {ones * big}, {.adjoint = true});
    EXPECT_EQ(result.info[0], 0);
    EXPECT_LT(ratio(result.first[0] * (1 / big) - multiply(packed, {ones}, {.adjoint = true}).first[0], s.m, 1, dtype),
              kLimit);
  }
}

TEST_P(Reflect, MultipliesByReflectors) {
  for (const Shape s : served({{1, 1}, {3, 4}, {12, 5}, {34, 18}})) {
    SCOPED_TRACE(s.text());
    const Pair packed = pack(random(slow() ? 1 : 3, s));
    const Mat q = times_q(packed.first.back(), packed.second.back(), identity(s.m));
    for (const int cols : {s.k(), s.m})
      EXPECT_LT(ratio(form(packed, cols).first.back() - block(q, 0, 0, s.m, cols), 1, s.m, dtype), kLimit);
    for (const bool left : {true, false}) {
      for (const bool conjugate : {false, true}) {
        const Mats c = random(int(packed.first.size()), left ? Shape{s.m, 1} : Shape{19, s.m}, 9);
        const Mat factor = conjugate ? adjoint(q) : q, expected = left ? factor * c.back() : c.back() * factor;
        const Pair result = multiply(packed, c, {left, conjugate});
        EXPECT_EQ(result.info.back(), 0);
        EXPECT_LT(ratio(result.first.back() - expected, norm(c.back()), s.m, dtype), kLimit);
      }
    }
  }
}

TEST_P(Reflect, FlagsBadReflectors) {
  const Shape s = {6, 3};
  Mats c = random(5, s);
  c[4] = Mat(s.m, s.n, [](int, int) { return 1; });
  Pair packed = pack(c);
  packed.first[0](5, 2) = INFINITY, packed.second[1](2) = NAN, c[2](0, 0) = NAN,
                     c[4] = c[4] * (largest_number(dtype) / 2);
  const Pair product = multiply(packed, c, {.adjoint = true}), q = form(packed, s.n);
  EXPECT_EQ(product.info, (std::vector{-1, -1, -1, 0, -4}));
  EXPECT_EQ(q.info, (std::vector{-1, -1, 0, 0, 0}));
  for (const int k : {0, 1, 2, 4}) EXPECT_TRUE(all_nan(product.first[k]));
  EXPECT_TRUE(all_nan(q.first[0]) && all_nan(q.first[1]));
}

TEST_P(Reflect, MultipliesOnBothSidesOfEveryBound) {
  for (const Shape s : at_bounds(1030, [](int m) { return Dimensions(m, 3); })) {
    SCOPED_TRACE(s.text());
    const Mats c = random(1, s, 9);
    const Pair packed = pack(random(1, s));
    const Mat expected = times_q(packed.first[0], packed.second[0], c[0]);
    EXPECT_LT(ratio(multiply(packed, c, {}).first[0] - expected, norm(c[0]), s.m, dtype), kLimit);
  }
}

TEST_P(Reflect, SharedReflectorsFailOnlyTheProductsThatAreBad) {
  const int count = slow() ? 6 : 38;
  const Shape s = {9, 4};
  const Pair packed = pack({Mat(s.m, s.n, [](int i, int j) { return j == 0 ? 1 : (i + j * j) % 5; })});
  for (const int cols : {1, 3}) {
    Mats c = random(count, {s.m, cols}, 9);
    c[1](2, cols - 1) = NAN, c[4] = Mat(s.m, cols, [&](int, int) { return largest_number(dtype) / 2; });
    c.back() = c[0];
    std::vector codes(count, 0);
    codes[1] = -1, codes[4] = -4;
    for (const Layout layout : kLayouts) {
      const Pair result = multiply(packed, c, {.adjoint = true}, layout);
      EXPECT_EQ(result.info, codes);
      EXPECT_TRUE(all_nan(result.first[1]) && all_nan(result.first[4]) &&
                  same_bits(result.first.back(), result.first[0]));
      for (const int k : {0, 2, 5})
        EXPECT_LT(ratio(times_q(packed.first[0], packed.second[0], result.first[k]) - c[k], norm(c[k]), s.m, dtype),
                  kLimit);
    }
  }
}

TEST_P(Reflect, TakesRunsThatShareReflectors) {
  const Shape s = {7, 3};
  Pair packed = pack(random(2, s));
  packed.second[0](1) = NAN;
  const Mats c = random(10, {s.m, 2}, 9);
  // The batch is 2 x 5, and the reflectors' is 2 x 1.
  const Array factors(context, dtype, packed.first), tau(context, dtype, packed.second), given(context, dtype, c);
  for (const std::size_t cap : {1 << 30, 1 << 13}) {
    context.set_scratch_cap(cap);
    const Array result(context, dtype, 10, s.m, 2);
    const Info info(context, 10);
    ASSERT_OK(shoal_ormqr(context.get(), factors, tau, given, result, info, nullptr));
    EXPECT_EQ(info.get(), (std::vector{-1, -1, -1, -1, -1, 0, 0, 0, 0, 0}));
    for (int k = 5; k < 10; ++k)
      EXPECT_LT(ratio(result.get()[k] - times_q(packed.first[1], packed.second[1], c[k]), norm(c[k]), s.m, dtype),
                kLimit);
  }
}

SHOAL_INSTANTIATE(Reflect, every_method("reflect"));

class QrTree : public Qr {
 protected:
  // The fewest rows that are split, with this many columns.
  int fewest_rows(int n) {
    int m = n;
    while (served({{m, n}}).empty()) ++m;
    return m;
  }
  // By Householder's method on the whole matrix.
  static Pair whole(const Mat& a, shoal_dtype type) {
    Context cpu = Context::cpu();
    check(shoal_testing_force(cpu.get(), "lanes"));
    const Array both(cpu, type, {a}), tau(cpu, type, 1, a.cols());
    check(shoal_geqrf(cpu.get(), both, both, tau, Info(cpu, 1), nullptr));
    return {both.get(), tau.get(), {}};
  }
};

TEST_P(QrTree, GivesHouseholdersFactorsAndSigns) {
  const int m = fewest_rows(5);
  std::vector<Shape> shapes = {{m - 1, 5}, {m, 5}, {3 * m, 1}, {2 * m + 7, 19}};
  if (!emulated) shapes.insert(shapes.end(), {{20'000, 30}, {70'000, 8}});
  for (const Shape s : shapes) {
    SCOPED_TRACE(s.text());
    const Mats a = random(s.m > 5000 ? 1 : 2, s);
    const Pair result = factor(a), packed = pack(a, Layout::scattered), right = whole(a.back(), dtype);
    expect_accurate(a, result);
    const Mat r = upper(block(right.first[0], 0, 0, s.n, s.n));
    EXPECT_LT(ratio(result.second.back() - r, norm(r), s.n, dtype), kLimit);
    EXPECT_LT(ratio(packed.first.back() - right.first[0], norm(right.first[0]), s.n, dtype), kLimit);
    EXPECT_LT(ratio(packed.second.back() - right.second[0], s.n, s.n, dtype), kLimit);
  }
}

TEST_P(QrTree, KeepsExactStructureAndAnyRank) {
  const int n = 4, m = 2 * fewest_rows(n);
  const Mat x = random_matrix(m, n, dtype, 0), triangle = rounded(upper(x), real_dtype(dtype));
  const Mats a = {triangle, Mat(m, n), Mat(m, n, [&](int i, int j) { return j == 2 ? 0.0 : x(i, j / 2); })};
  const Pair result = factor(a), packed = pack({triangle});
  expect_accurate(a, result);
  for (const int k : {0, 1}) {
    EXPECT_EQ(norm(result.first[k] - Mat(m, n, [](int i, int j) { return i == j; })), 0);
    EXPECT_EQ(norm(result.second[k] - block(a[k], 0, 0, n, n)), 0);
  }
  EXPECT_EQ(norm(packed.first[0] - triangle) + norm(packed.second[0]), 0);
}

TEST_P(QrTree, FailsOnlyWhereTheResultDoes) {
  const int n = 3, m = 2 * fewest_rows(n);
  const double most = std::ldexp(1.5, std::ilogb(largest_number(dtype)));
  Mats a = random(5, {m, n});
  a[0](m - 1, 1) = NAN, a[1](0, 0) = INFINITY, a[2] = Mat(m, n, [&](int, int) { return most / 8; });
  // The last leaf alone would have sqrt(2) times `most` in its R. The whole matrix spreads that over three rows.
  a[3] = Mat(m, n, [&](int i, int j) { return j == 2 ? (i >= m - 2 ? most : 0) : (i == m - 1 - j ? 1 : 0); });
  a[3](m - 2, 0) = a[3](m - 1, 0) = 1, a[3](0, 0) = 1.25, a[3](m - 2, 1) = 0, a[3](1, 1) = 1;
  const Pair result = factor(a), packed = pack(a);
  EXPECT_EQ(result.info, (std::vector{-1, -1, -4, 0, 0}));
  EXPECT_EQ(packed.info, result.info);
  for (const int k : {0, 1, 2})
    for (const Pair* each : {&result, &packed}) EXPECT_TRUE(all_nan(each->first[k]) && all_nan(each->second[k]));
  const Mat shrink = diagonal(Mat(n, 1, [&](int j, int) { return j == 2 ? 1 / most : 1; }));
  expect_accurate(a[3] * shrink, result.first[3], result.second[3] * shrink);
  EXPECT_TRUE(same_bits(result.first[4], factor(Mats(5, a[4])).first[0]));
}

TEST_P(QrTree, WorksInPlaceAndInChunks) {
  context.set_scratch_cap(1);
  const Mats a = random(2, {fewest_rows(3) + 9, 3});
  const Array both(context, dtype, a, Layout::padded), r(context, dtype, 2, 3, 3);
  const Info info(context, 2);
  ASSERT_OK(shoal_qr(context.get(), both, both, r, info, nullptr));
  expect_accurate(a, {both.get(), r.get(), info.get()});
}

std::vector<Config> tree_configs() {
  std::vector<Config> configs = every_method("qr");
  std::erase_if(configs, [](const Config& config) { return config.method != "tree"; });
  return configs;
}
SHOAL_INSTANTIATE(QrTree, tree_configs());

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
