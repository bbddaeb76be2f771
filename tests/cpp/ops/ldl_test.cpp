#include "shoal/ldl.hpp"

#include "support/fixture.hpp"
#include "support/ldl.hpp"
#include "support/triangular.hpp"

namespace shoal::test {
namespace {

struct Factors {
  Mats ld, pivots;
  std::vector<int> info;
};
struct Solutions {
  Mats x;
  std::vector<int> info;
};

constexpr LdlOptions kVariants[] = {{false, false}, {true, true}, {true, false}, {false, true}};

Mat counting(int n) {
  return {n, 1, [](int i, int) { return i + 1; }};
}

class Ldl : public Fixture {
 protected:
  Factors factor(const Mats& a, const LdlOptions& options, Layout layout = Layout::row_major) {
    const int count = int(a.size()), n = a[0].rows();
    const Array input(context, dtype, a, layout), ld(context, dtype, count, n, n, layout),
        pivots(context, SHOAL_INT32, count, n, 1, layout);
    const Info info(context, count);
    const shoal_ldl_options c = options.to_c();
    check(shoal_ldl_factor(context.get(), input, ld, pivots, info, &c));
    EXPECT_TRUE(ld.gaps_untouched() && pivots.gaps_untouched());
    return {ld.get(), pivots.get(), info.get()};
  }

  Solutions solve(const Factors& factors, const Mats& b, const LdlOptions& options, Layout layout = Layout::row_major) {
    const Array ld(context, dtype, factors.ld, layout), pivots(context, SHOAL_INT32, factors.pivots, layout),
        sides(context, dtype, b, layout), x(context, dtype, int(b.size()), b[0].rows(), b[0].cols(), layout);
    const Info info(context, int(b.size()));
    const shoal_ldl_options c = options.to_c();
    check(shoal_ldl_solve(context.get(), ld, pivots, sides, x, info, &c));
    EXPECT_TRUE(x.gaps_untouched());
    return {x.get(), info.get()};
  }

  void expect_valid(const Mat& a, const Factors& result, std::size_t k, const LdlOptions& options) {
    const Mat& ld = result.ld[k];
    EXPECT_LT(ldl_ratio(a, ld, result.pivots[k], options.hermitian, options.upper, dtype), kLimit) << k;
    EXPECT_EQ(norm(ld - (options.upper ? upper(ld) : lower(ld))), 0) << k;
  }

  void expect_solved(const Mats& a, const Mats& b, const Solutions& result) {
    for (std::size_t k = 0; k < b.size(); ++k) {
      EXPECT_EQ(result.info[k], 0) << k;
      EXPECT_LT(solve_ratio(a[k % a.size()], result.x[k], b[k], dtype), kLimit) << k;
    }
  }

  shoal_status dry_run(int n, int /*cols*/) override {
    const shoal_batch a = described(dtype, n, n), pivots = described(SHOAL_INT32, n);
    return shoal_ldl_factor(context.get(), &a, &a, &pivots, nullptr, nullptr);
  }

  // Every other one has a zero diagonal, and so starts with a 2 x 2 pivot.
  Mats indefinite(int count, int n, const LdlOptions& options) const {
    return several(count, [&](int k) {
      const Mat x = random_matrix(n, n, dtype, k),
                a = rounded(x + (options.hermitian ? adjoint(x) : transpose(x)), dtype);
      return k % 2 == 1 && n > 1 ? with_diagonal(a, 0) : a;
    });
  }
  Mats sides(int count, int rows, int cols) const {
    return several(count, [&](int k) { return random_matrix(rows, cols, dtype, 100 + k); });
  }
  // The fiber runner pays for each of a block's threads.
  int enough(int wanted) const { return method == "block" ? 2 : wanted; }
};

TEST_P(Ldl, FactorsAndSolvesBothSidesOfEveryBucket) {
  int variant = 0;
  std::vector<int> orders = orders_at_bounds(method != "block" && method != "cusolver" && gpu && !emulated ? 400 : 70);
  std::ranges::copy(served_orders({2, 3, 16, 17, 33}), std::back_inserter(orders));
  for (const int n : orders) {
    SCOPED_TRACE(n);
    const LdlOptions options = kVariants[variant++ % 4];
    const Mats a = indefinite(enough(n < 9 ? 35 : 2), n, options), b = sides(int(a.size()), n, 1 + variant % 3);
    const Factors factors = factor(a, options);
    for (std::size_t k = 0; k < a.size(); ++k) expect_valid(a[k], factors, k, options);
    EXPECT_EQ(factors.info, std::vector<int>(a.size()));
    expect_solved(a, b, solve(factors, b, options));
  }
}

TEST_P(Ldl, FactorsLapacksFamilies) {
  if (method == "cusolver" && is_complex(dtype)) GTEST_SKIP() << "cuSOLVER has no Hermitian form";
  for (const int n : served_orders({4, 7})) {
    Family family = hermitian_family(n, dtype);
    const auto add = [&](const char* name, const std::function<Scalar(int, int)>& entry) {
      family.names.emplace_back(name), family.matrices.emplace_back(n, n, entry);
    };
    const double tiny = smallest_normal(dtype) / 1024;
    add("subnormal pivot", [&](int i, int j) { return i != j ? 0 : (i == 1 ? tiny : 1); });
    add("subnormal pair", [&](int i, int j) { return i + j == 1 ? tiny : double(i == j && i > 1); });
    const double root = std::sqrt(tiny) * epsilon(dtype);
    add("squares underflow", [&](int i, int j) { return i + j == 1 ? root : double(i > 0 && j > 0 && i != j); });
    const LdlOptions options = {true, n == 7};
    const Factors factors = factor(family.matrices, options);
    for (std::size_t k = 0; k < family.names.size(); ++k) {
      SCOPED_TRACE(family.names[k]);
      EXPECT_GE(factors.info[k], 0);
      expect_valid(family.matrices[k], factors, k, options);
    }
  }
}

TEST_P(Ldl, ChoosesThePivotsThatTheCpuChooses) {
  if (!gpu || method == "cusolver") GTEST_SKIP() << "Python's tests compare those with LAPACK's";
  for (const int n : served_orders({4, 14, 37})) {
    for (const LdlOptions options : {kVariants[0], kVariants[1]}) {
      // The second has equal candidates in its first step.
      const Mats a = {indefinite(1, n, options)[0], Mat(n, n, [&](int i, int j) {
                        const int edge = options.upper ? n - 1 : 0;
                        return i == j ? (i == edge ? 0 : 64) : double(i == edge || j == edge);
                      })};
      Context cpu = Context::cpu();
      const Array both(cpu, dtype, a), pivots(cpu, SHOAL_INT32, 2, n);
      const shoal_ldl_options c = options.to_c();
      ASSERT_OK(shoal_ldl_factor(cpu.get(), both, both, pivots, Info(cpu, 2), &c));
      const Factors factors = factor(a, options);
      const int first = options.upper ? n - 1 : 0;
      EXPECT_TRUE(same_bits(factors.pivots[0], pivots.get()[0])) << n;
      EXPECT_EQ(factors.pivots[1](first), pivots.get()[1](first)) << n;
    }
  }
}

TEST_P(Ldl, ReadsOneTriangleInEveryLayout) {
  int turn = 0;
  for (const int n : served_orders({4, 18})) {
    for (const LdlOptions options : kVariants) {
      const Layout layout = kLayouts[turn++ % 5];
      const auto spoil = [&](Mats matrices) {
        for (Mat& each : matrices) each = with_unread_triangle(each, options.upper);
        if (options.hermitian) matrices[0](1, 1).imag(NAN);
        return matrices;
      };
      const Mats a = indefinite(2, n, options), b = sides(2, n, 3);
      const Factors factors = factor(spoil(a), options, layout);
      for (std::size_t k = 0; k < a.size(); ++k) expect_valid(a[k], factors, k, options);
      expect_solved(a, b, solve({spoil(factors.ld), factors.pivots, {}}, b, options, layout));
    }
  }
}

TEST_P(Ldl, FlagsBadMatricesAndLeavesTheirNeighboursAlone) {
  for (const int n : served_orders({4, 17})) {
    const LdlOptions options = {method != "cusolver", n == 4};
    Mats a = indefinite(5, n, options), b = sides(5, n, 3);
    const Factors clean = factor(a, options);
    a[1](0, n - 1) = a[1](n - 1, 0) = INFINITY;
    a[2] = with_diagonal(Mat(n, n), 1), a[2](1, 1) = a[2](2, 2) = 0;
    std::swap(a[0], a[4]);
    const Factors factors = factor(a, options);
    const int zero = options.upper ? 3 : 2;
    EXPECT_EQ(factors.info, (std::vector{0, -1, zero, 0, 0}));
    EXPECT_TRUE(all_nan(factors.ld[1]) && same_bits(factors.pivots[1], counting(n)));
    expect_valid(a[2], factors, 2, options);
    for (const auto& [now, before] : {std::pair{0, 4}, {3, 3}, {4, 0}})
      EXPECT_TRUE(same_bits(factors.ld[now], clean.ld[before]) && same_bits(factors.pivots[now], clean.pivots[before]));

    b[3](n - 1, 2) = NAN;
    const Solutions solutions = solve(factors, b, options);
    EXPECT_EQ(solutions.info, (std::vector{0, -1, zero, -1, 0}));
    for (const int k : {1, 2, 3}) EXPECT_TRUE(all_nan(solutions.x[k]));
    EXPECT_LT(solve_ratio(a[4], solutions.x[4], b[4], dtype), kLimit);
  }
}

TEST_P(Ldl, WorksInPlaceAndInChunksAndBroadcasts) {
  context.set_scratch_cap(1);
  for (const int n : served_orders({3, 19})) {
    const Mats a = indefinite(2, n, {}), b = sides(2, n, n);
    const Array both(context, dtype, a, Layout::padded), pivots(context, SHOAL_INT32, 2, n), given(context, dtype, b);
    const Info info(context, 2);
    ASSERT_OK(shoal_ldl_factor(context.get(), both, both, pivots, info, nullptr));
    expect_solved({a[0]}, b, solve({{both.get()[0]}, {pivots.get()[0]}, {}}, b, {}));
    ASSERT_OK(shoal_ldl_solve(context.get(), both, pivots, given, both, info, nullptr));
    expect_solved(a, b, {both.get(), info.get()});
  }
}

SHOAL_INSTANTIATE(Ldl, every_method("ldl_factor"));

using LdlSolve = Ldl;

TEST_P(LdlSolve, SolvesEveryVariant) {
  for (const int n : {1, 2, 16, 17}) {
    for (const LdlOptions& options : kVariants) {
      const Mats a = indefinite(2, n, options), b = sides(method == "shared" ? 6 : 2, n, 3);
      const Mats each = several(int(b.size()), [&](int k) { return a[2 * k / b.size()]; });
      expect_solved(each, b, solve(factor(a, options), b, options));
    }
  }
}

TEST_P(LdlSolve, NeverFollowsABadPivot) {
  if (method == "shared") GTEST_SKIP() << "these factors are not shared";
  constexpr int kOrder = 20;
  const Mats ones(2, identity(kOrder));
  expect_solved(ones, ones, solve({ones, Mats(2, counting(kOrder)), {}}, ones, {}));
  for (const auto& [at, pivot] : {std::pair{0, 0}, {3, 21}, {3, INT32_MIN}, {3, 2}, {3, -9}, {19, -20}}) {
    Factors factors = {ones, Mats(2, counting(kOrder)), {}};
    factors.pivots[1](at) = pivot;
    if (!gpu) {
      EXPECT_THROW(solve(factors, ones, {}), Error);
      continue;
    }
    const Solutions result = solve(factors, ones, {});
    EXPECT_EQ(result.info, (std::vector{0, int{SHOAL_INFO_BAD_INDEX}}));
    EXPECT_TRUE(norm(result.x[0] - ones[0]) == 0 && all_nan(result.x[1]));
  }
}

SHOAL_INSTANTIATE(LdlSolve, every_method("ldl_solve"));

TEST(LdlInCpp, SolvesWithAPairAndNamesABadPivot) {
  Context context = Context::cpu();
  std::vector<double> a = {0, 2, 2, 0}, b = {2, 6};
  std::vector<std::int32_t> pivots(2);
  std::int32_t info = 1;
  const View<double> ld = matrices(a.data(), 1, 2, 2), x = vectors(b.data(), 1, 2);
  const View<std::int32_t> steps = vectors(pivots.data(), 1, 2);
  ldl_factor(context, ld, ld, steps, &info);
  ldl_solve(context, ld, steps, x, x, &info);
  EXPECT_EQ(pivots, (std::vector{-2, -2}));
  pivots[1] = 2;
  EXPECT_REFUSED(shoal_ldl_solve(context.get(), &ld.description, &steps.description, &x.description, &x.description,
                                 &info, nullptr),
                 SHOAL_INVALID_VALUE, "equal pairs, got -2 at flat index 0");
  EXPECT_EQ(b, (std::vector<double>{3, 1}));
}

TEST(LdlChecks, NoticeCorruptedResults) {
  const Mat a = diagonal(counting(2)), swapped(2, 1, [](int, int) { return 2; });
  EXPECT_EQ(ldl_ratio(a, a, counting(2), false, true, SHOAL_FLOAT32), 0);
  EXPECT_GT(ldl_ratio(a, a * 1.0001, counting(2), false, true, SHOAL_FLOAT32), kLimit);
  EXPECT_GT(ldl_ratio(a, a, swapped, false, false, SHOAL_FLOAT32), kLimit);
}

}  // namespace
}  // namespace shoal::test
