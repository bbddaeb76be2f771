#include "shoal/cholesky.hpp"

#include "support/fixture.hpp"
#include "support/triangular.hpp"

namespace shoal::test {
namespace {

struct Results {
  Mats matrices;
  std::vector<int> info;
};

class Cholesky : public Fixture {
 protected:
  void SetUp() override {
    if (method == "wavefront") skip_unless_it_serves(1);
  }

  Results factor(const Mats& a, const CholeskyOptions& options = {}, Layout layout = Layout::row_major) {
    const int count = int(a.size()), n = a[0].rows();
    const Array input(context, dtype, a, layout), output(context, dtype, count, n, n, layout);
    const Info info(context, count);
    const shoal_cholesky_options c = options.to_c();
    check(shoal_cholesky(context.get(), input, output, info, &c));
    EXPECT_TRUE(output.gaps_untouched());
    return {output.get(), info.get()};
  }

  void expect_factored(const Mats& a, const Results& result, bool is_upper = false) {
    for (std::size_t k = 0; k < a.size(); ++k) {
      const Mat l = is_upper ? adjoint(result.matrices[k]) : result.matrices[k];
      EXPECT_EQ(result.info[k], 0) << k;
      EXPECT_EQ(norm(l - lower(l)), 0) << k;
      EXPECT_LT(cholesky_ratio(a[k], l, dtype), kLimit) << k;
      for (int i = 0; i < l.rows(); ++i) ASSERT_TRUE(l(i, i).real() > 0 && l(i, i).imag() == 0);
    }
  }

  shoal_status dry_run(int n, int /*cols*/) override {
    const shoal_batch a = described(dtype, n, n);
    return shoal_cholesky(context.get(), &a, &a, nullptr, nullptr);
  }

  Mats definite(int count, int n) const {
    return several(count, [&](int k) {
      return rounded(random_hermitian(n, dtype, k) + identity(n) * (4 + 3 * std::sqrt(n)), dtype);
    });
  }
};

TEST_P(Cholesky, FactorsBothSidesOfEveryBucket) {
  for (const int n : orders_at_bounds(gpu ? 257 : 70)) {
    SCOPED_TRACE(n);
    const Mats a = definite(n < 10 ? 70 : (n < 70 ? 9 : 1), n);
    expect_factored(a, factor(a));
  }
}

TEST_P(Cholesky, FactorsHardMatrices) {
  for (const int n : served_orders({4, 13, 40})) {
    SCOPED_TRACE(n);
    const Mat base = definite(1, n)[0];
    const double least = 16 * n * epsilon(dtype), tiny = smallest_normal(dtype);
    const auto grade = [&](int k) { return std::pow(1e-15, double(k) / n); };
    Mats a = {base * (largest_number(dtype) / 1024),
              base * (16 * tiny),
              Mat(n, n, [&](int i, int j) { return base(i, j) * (grade(i) * grade(j)); }),
              with_eigenvalues(
                  n, [&](int k) { return std::pow(least, double(k) / n); }, dtype, 1),
              with_eigenvalues(
                  n, [&](int k) { return k == 0 ? 1 : least; }, dtype, 2),
              Mat(n, n, [&](int i, int j) { return i != j ? 0 : (i == 1 ? tiny / 1024 : 1); })};
    for (Mat& each : a) each = rounded(each, dtype);
    expect_factored(a, factor(a));
  }
}

TEST_P(Cholesky, ReadsOneTriangleInEveryLayout) {
  for (const int n : served_orders({3, 12, 35})) {
    const Mats a = definite(n < 10 ? 34 : 2, n);
    for (const Layout layout : kLayouts) {
      for (const bool upper : {false, true}) {
        Mats spoiled = several(int(a.size()), [&](int k) { return with_unread_triangle(a[k], upper); });
        spoiled[0](1, 1).imag(NAN);
        expect_factored(a, factor(spoiled, {.upper = upper}, layout), upper);
      }
    }
  }
}

TEST_P(Cholesky, WorksInPlaceAndCanKeepTheOtherTriangle) {
  for (const int n : served_orders({3, 12, 67})) {
    for (const bool is_upper : {false, true}) {
      Mats a = definite(2, n);
      a[1](1, 1) = -1;
      const Array both(context, dtype, a, Layout::pointers);
      const Info info(context, 2);
      const shoal_cholesky_options options = CholeskyOptions{is_upper, true}.to_c();
      ASSERT_OK(shoal_cholesky(context.get(), both, both, info, &options));
      const Mats result = both.get();
      const auto other = [&](const Mat& x) { return with_diagonal(is_upper ? lower(x) : upper(x), 0); };
      expect_factored({a[0]}, {{result[0] - other(result[0])}, info.get()}, is_upper);
      for (const int k : {0, 1}) EXPECT_TRUE(same_bits(other(result[k]), other(a[k])));
      EXPECT_TRUE(info.get()[1] == 2 && std::isnan(result[1](0, 0).real()));
    }
  }
}

TEST_P(Cholesky, FlagsBadMatricesAndLeavesTheirNeighboursAlone) {
  for (const int n : served_orders({3, 6, 20, 70})) {
    Mats a = definite(8, n);
    const Results clean = factor(a);
    a[1](0, 0) = INFINITY, a[2](0, 0) = -1, a[2](n - 1, 0) = NAN, a[4](n - 1, n - 1) = 0;
    a[5] = Mat(n, n, [](int, int) { return 9; });
    a[6] = identity(n) * smallest_normal(dtype), a[6](2, 0) = largest_number(dtype);
    std::swap(a[0], a[7]);
    const Results result = factor(a);
    EXPECT_EQ(result.info, (std::vector{0, -1, -1, 0, n, 2, 3, 0}));
    for (const int k : {1, 2, 4, 5, 6}) EXPECT_TRUE(all_nan(result.matrices[k]));
    for (const auto& [now, before] : {std::pair{0, 7}, {3, 3}, {7, 0}})
      EXPECT_TRUE(same_bits(result.matrices[now], clean.matrices[before]));
  }
}

TEST_P(Cholesky, SolvesAndInvertsWithEitherFactor) {
  for (const int n : served_orders({3, 10, 34})) {
    for (const bool upper : {false, true}) {
      const Mats a = definite(3, n), b = several(3, [&](int k) { return random_matrix(n, 2, dtype, k); });
      Mats factors = factor(a, {.upper = upper}).matrices;
      for (Mat& each : factors) each = with_unread_triangle(each, upper);
      factors[1](2, 2) = 0;
      const Array stored(context, dtype, factors, Layout::padded), x(context, dtype, b);
      const Info solved(context, 3), inverted(context, 3);
      const shoal_cholesky_solve_options for_solve = {sizeof for_solve, upper};
      const shoal_cholesky_inverse_options for_inverse = {sizeof for_inverse, upper};
      ASSERT_OK(shoal_cholesky_solve(context.get(), stored, x, x, solved, &for_solve));
      context.set_scratch_cap(upper ? 1 : 1 << 30);
      ASSERT_OK(shoal_cholesky_inverse(context.get(), stored, stored, inverted, &for_inverse));
      const Mats solutions = x.get(), inverses = stored.get();
      EXPECT_EQ(solved.get(), (std::vector{0, 3, 0}));
      EXPECT_EQ(inverted.get(), solved.get());
      EXPECT_TRUE(all_nan(solutions[1]) && all_nan(inverses[1]));
      for (const int k : {0, 2}) {
        EXPECT_LT(solve_ratio(a[k], solutions[k], b[k], dtype), kLimit);
        EXPECT_LT(solve_ratio(a[k], inverses[k], identity(n), dtype), kLimit);
        EXPECT_EQ(norm(inverses[k] - adjoint(inverses[k])), 0);
      }
    }
  }
}

TEST_P(Cholesky, CountsAFailedMinorFromTheStartOfALargeMatrix) {
  const std::vector<int> orders = served_orders({4, 32, 64, gpu ? 270 : 140});
  const int n = orders.back();
  Mats a = definite(1, n);
  a[0](n - 3, n - 3) = -1;
  const Results failed = factor(a, {.upper = true});
  EXPECT_TRUE(failed.info[0] == n - 2 && all_nan(failed.matrices[0]));
}

TEST_P(Cholesky, GivesTheSameBitsWhenBlocksWaitForOneAnother) {
  if (method != "wavefront" || emulated) GTEST_SKIP() << "no block waits";
  const Mats one = definite(1, 400);
  const Results alone = factor(one), crowded = factor(Mats(40, one[0]));
  expect_factored(one, alone);
  for (const Mat& l : crowded.matrices) EXPECT_TRUE(same_bits(l, alone.matrices[0]));
}

SHOAL_INSTANTIATE(Cholesky, every_method("cholesky"));

class CholeskySolve : public Cholesky {
 protected:
  shoal_status dry_run(int n, int sides) override {
    const shoal_batch a = described(dtype, n, n), b = described(dtype, n, sides);
    return shoal_cholesky_solve(context.get(), &a, &b, &b, nullptr, nullptr);
  }

  // In place.
  Results solve(const Mats& factors, const Mats& b, bool is_upper, Layout layout) {
    const Array l(context, dtype, factors, layout), x(context, dtype, b, layout);
    const Info info(context, int(b.size()));
    const shoal_cholesky_solve_options options = {sizeof options, is_upper};
    check(shoal_cholesky_solve(context.get(), l, x, x, info, &options));
    EXPECT_TRUE(x.gaps_untouched());
    return {x.get(), info.get()};
  }
};

TEST_P(CholeskySolve, SolvesBothSidesOfEveryBucketAndFailsEachSystemAlone) {
  std::vector<Dimensions> shapes = served({{3, 1}, {7, 2}, {33, 1}, {100, 2}});
  std::ranges::copy(at_bounds(32, [](int n) { return Dimensions(n, 1); }), std::back_inserter(shapes));
  int turn = 0;
  for (const auto& [n, sides] : shapes) {
    SCOPED_TRACE(testing::Message() << n << " x " << sides);
    const bool is_upper = turn % 2 == 1;
    const Layout layout = kLayouts[turn++ % 5];
    const Mats a = definite(n < 10 ? 35 : 4, n);
    Mats l = factor(a, {.upper = is_upper}).matrices;
    Mats b = several(int(a.size()), [&, n = n, sides = sides](int k) { return random_matrix(n, sides, dtype, k); });
    for (Mat& each : l) each = with_unread_triangle(each, is_upper);
    const Results clean = solve(l, b, is_upper, layout);
    for (std::size_t k = 0; k < a.size(); ++k) EXPECT_LT(solve_ratio(a[k], clean.matrices[k], b[k], dtype), kLimit);
    (is_upper ? l[0](0, n - 1) : l[0](n - 1, 0)) = INFINITY, l[1](n - 1, n - 1) = 0, b[1](0, 0) = b[2](0, 0) = NAN;
    const Results spoiled = solve(l, b, is_upper, layout);
    EXPECT_EQ(std::vector(spoiled.info.begin(), spoiled.info.begin() + 4), (std::vector{-1, n, -1, 0}));
    for (const int k : {0, 1, 2}) EXPECT_TRUE(all_nan(spoiled.matrices[k]));
    EXPECT_TRUE(same_bits(spoiled.matrices[3], clean.matrices[3]));
  }
}

SHOAL_INSTANTIATE(CholeskySolve, every_method("cholesky_solve"));

TEST(CholeskyInCpp, FactorsSolvesAndInverts) {
  Context context = Context::cpu();
  using Values = std::vector<double>;
  Values a = {4, 2, 2, 2}, b = {8, 6}, inverse(4);
  std::int32_t info = 1;
  const View<double> l = matrices(a.data(), 1, 2, 2), x = vectors(b.data(), 1, 2);
  cholesky(context, l, l, &info);
  cholesky_solve(context, l, x, x, &info);
  cholesky_inverse(context, l, matrices(inverse.data(), 1, 2, 2), &info);
  EXPECT_EQ(a, (Values{2, 0, 1, 1}));
  EXPECT_EQ(b, (Values{1, 2}));
  EXPECT_EQ(inverse, (Values{0.5, -0.5, -0.5, 1}));
  EXPECT_THROW(cholesky(context, x, x, &info), Error);
  EXPECT_THROW(cholesky_solve(context, l, x.transposed(), x.transposed(), &info), Error);
  EXPECT_THROW(cholesky_inverse(context, l, x, &info), Error);
}

TEST(CholeskyChecks, NoticeCorruptedResults) {
  EXPECT_EQ(cholesky_ratio(identity(2) * 4, identity(2) * 2, SHOAL_FLOAT32), 0);
  EXPECT_GT(cholesky_ratio(identity(2) * 4, identity(2) * 2.0001, SHOAL_FLOAT32), kLimit);
}

}  // namespace
}  // namespace shoal::test
