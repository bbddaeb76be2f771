#include "shoal/solve_triangular.hpp"

#include "support/fixture.hpp"
#include "support/triangular.hpp"

namespace shoal::test {
namespace {

using Options = SolveTriangularOptions;

struct Solutions {
  Mats x;
  std::vector<int> info;
};

double residual(const Mat& a, const Mat& x, const Mat& b, const Options& options, shoal_dtype dtype) {
  Mat t = options.upper ? upper(a) : lower(a);
  if (options.unit_diagonal) t = with_diagonal(t, 1);
  if (options.transpose || options.adjoint) t = options.adjoint ? adjoint(t) : transpose(t);
  return options.right ? solve_ratio(transpose(t), transpose(x), transpose(b), dtype) : solve_ratio(t, x, b, dtype);
}

class SolveTriangular : public Fixture {
 protected:
  void SetUp() override {
    if (method == "wavefront") skip_unless_it_serves(1);
  }

  Solutions solve(const Mats& a, const Mats& b, const Options& options = {}, Layout layout = Layout::row_major,
                  Layout layout_of_a = Layout::row_major) {
    const int count = int(b.size());
    const Array matrices(context, dtype, a, layout_of_a), sides(context, dtype, b, layout),
        x(context, dtype, count, b[0].rows(), b[0].cols(), layout);
    const Info info(context, count);
    const shoal_solve_triangular_options c = options.to_c();
    check(shoal_solve_triangular(context.get(), matrices, sides, x, info, &c));
    EXPECT_TRUE(x.gaps_untouched());
    return {x.get(), info.get()};
  }

  void expect_solved(const Mats& a, const Mats& b, const Solutions& result, const Options& options = {}) {
    for (std::size_t k = 0; k < b.size(); ++k) {
      EXPECT_EQ(result.info[k], 0);
      EXPECT_LT(residual(a[k % a.size()], result.x[k], b[k], options, dtype), kLimit);
    }
  }

  shoal_status dry_run(int n, int sides) override {
    const shoal_batch a = described(dtype, n, n), b = described(dtype, n, sides);
    return shoal_solve_triangular(context.get(), &a, &b, &b, nullptr, nullptr);
  }

  // Both triangles are well conditioned, also with a unit diagonal.
  Mats matrices(int count, int n) const {
    return several(count, [&](int k) {
      return rounded(random_matrix(n, n, dtype, k) * (1.0 / n) + identity(n) * Scalar(2, 1), dtype);
    });
  }
  Mats sides(int count, int rows, int cols) const {
    return several(count, [&](int k) { return random_matrix(rows, cols, dtype, 100 + k); });
  }
};

TEST_P(SolveTriangular, SolvesBothSidesOfEveryBucket) {
  std::vector<Dimensions> shapes = served({{2, 4},
                                           {4, 5},
                                           {8, 8},
                                           {9, 17},
                                           {16, 16},
                                           {32, 32},
                                           {33, 33},
                                           {64, 1},
                                           {65, 7},
                                           {100, 35},
                                           {130, 66},
                                           {260, 1}});
  if (gpu && !emulated) std::ranges::copy(served({{600, 200}, {1100, 1}}), std::back_inserter(shapes));
  std::ranges::copy(at_bounds(131, [](int n) { return Dimensions(n, 2); }), std::back_inserter(shapes));
  std::ranges::copy(at_bounds(6, [](int sides) { return Dimensions(3, sides); }), std::back_inserter(shapes));
  for (const auto& [n, k] : shapes) {
    SCOPED_TRACE(testing::Message() << n << " x " << k);
    const Mats a = matrices(n < 20 ? 19 : 1, n), b = sides(int(a.size()), n, k);
    for (const bool upper : {false, true}) expect_solved(a, b, solve(a, b, {.upper = upper}), {.upper = upper});
  }
}

TEST_P(SolveTriangular, ReadsOneTriangleInEveryVariantAndLayout) {
  for (const auto& [n, k] : served({{3, 2}, {11, 1}, {37, 5}, {134, 2}})) {
    const Mats a = matrices(n < 10 ? 6 : (n < 100 ? 2 : 1), n);
    for (int variant = 0; variant < 24; variant += n < 100 ? 1 : 7) {
      SCOPED_TRACE(testing::Message() << n << " x " << k << ", variant " << variant);
      const Options options = {(variant & 1) != 0, (variant & 2) != 0, variant / 8 == 1, variant / 8 == 2,
                               (variant & 4) != 0};
      const Mats b = options.right ? sides(int(a.size()), k, n) : sides(int(a.size()), n, k);
      const Mats spoiled = several(int(a.size()), [&](int m) {
        return with_unread_triangle(options.unit_diagonal ? with_diagonal(a[m], NAN) : a[m], options.upper);
      });
      expect_solved(a, b, solve(spoiled, b, options, kLayouts[variant % 5], kLayouts[variant / 5]), options);
    }
  }
}

TEST_P(SolveTriangular, DividesByHugeAndSubnormalPivots) {
  for (const auto& [n, k] : served({{3, 2}, {20, 3}, {130, 2}})) {
    for (const double pivot : {smallest_normal(dtype) / 1024, largest_number(dtype) / 1.5}) {
      const Mat expected(n, k, [](int i, int j) { return 1.0 / (1 << (i + j) % 4); });
      const Mat a = rounded(identity(n) * Scalar(pivot, pivot), dtype);
      const Solutions result = solve({a}, {expected * a(0, 0)});
      EXPECT_EQ(result.info[0], 0);
      EXPECT_LT(ratio(result.x[0] - expected, norm(expected), 1, dtype), kLimit);
    }
  }
}

TEST_P(SolveTriangular, FlagsBadSystemsAndLeavesTheirNeighboursAlone) {
  for (const auto& [n, k] : served({{3, 2}, {7, 20}, {36, 1}, {36, 34}, {129, 1}})) {
    for (const bool upper : {false, true}) {
      Mats a = matrices(7, n), b = sides(7, n, k);
      const Solutions clean = solve(a, b, {.upper = upper});
      (upper ? a[1](0, n - 1) : a[1](n - 1, 0)) = INFINITY, a[1](1, 1) = 0;
      a[2](1, 1) = a[2](n - 1, n - 1) = 0, b[2](0, 0) = NAN;
      b[4](n - 1, k - 1) = INFINITY, a[5](n - 1, n - 1) = 0;
      std::swap(a[0], a[6]), std::swap(b[0], b[6]);
      const Solutions result = solve(a, b, {.upper = upper});
      EXPECT_EQ(result.info, (std::vector{0, -1, 2, 0, -1, n, 0}));
      for (const int m : {1, 2, 4, 5}) EXPECT_TRUE(all_nan(result.x[m]));
      for (const auto& [now, before] : {std::pair{0, 6}, {3, 3}, {6, 0}})
        EXPECT_TRUE(same_bits(result.x[now], clean.x[before]));
      EXPECT_EQ(solve(a, sides(7, n, 0), {.upper = upper}).info, (std::vector{0, -1, 2, 0, 0, n, 0}));
    }
  }
}

TEST_P(SolveTriangular, BroadcastsAndOverwritesEitherInput) {
  for (const auto& [n, k] : served({{3, 3}, {35, 35}, {129, 2}})) {
    const Mats a = matrices(3, n), b = sides(3, n, k);
    expect_solved({a[0]}, b, solve({a[0]}, b));
    for (const bool over_a : {false, n == k}) {
      const Array first(context, dtype, a, Layout::padded), second(context, dtype, b, Layout::padded);
      const Array& x = over_a ? first : second;
      const Info info(context, 3);
      ASSERT_OK(shoal_solve_triangular(context.get(), first, second, x, info, nullptr));
      expect_solved(a, b, {x.get(), info.get()});
    }
  }
}

// The row "shared" serves only batches that repeat a matrix.
std::vector<Config> configs(bool shared) {
  std::vector<Config> all = every_method("solve_triangular");
  std::erase_if(all, [&](const Config& c) { return (c.method == "shared") != shared; });
  return all;
}

SHOAL_INSTANTIATE(SolveTriangular, configs(false));

using SharedTriangle = SolveTriangular;

TEST_P(SharedTriangle, ServesEveryVariantAndFailsEachSystemAlone) {
  int turn = 0;
  for (const auto& [n, k] : {Dimensions{1, 1}, {5, 1}, {12, 3}, {37, 1}}) {
    for (int variant = 0; variant < 24; variant += n < 30 ? 1 : 5) {
      SCOPED_TRACE(testing::Message() << n << " x " << k << ", variant " << variant);
      const Options options = {(variant & 1) != 0, (variant & 2) != 0, variant / 8 == 1, variant / 8 == 2,
                               (variant & 4) != 0};
      const int count = variant == 0 ? 270 : 6;
      const Mats a = matrices(1, n);
      Mats b = options.right ? sides(count, k, n) : sides(count, n, k);
      const Layout layout = kLayouts[turn++ % 5];
      const Solutions clean = solve(a, b, options, layout);
      expect_solved(a, b, clean, options);
      b[4](0, 0) = NAN;
      const Solutions spoiled = solve(a, b, options, layout);
      EXPECT_TRUE(spoiled.info[4] == -1 && all_nan(spoiled.x[4]));
      EXPECT_TRUE(spoiled.info[5] == 0 && same_bits(spoiled.x[5], clean.x[5]));
    }
  }
}

TEST_P(SharedTriangle, TakesRunsThatEachShareTheirOwnMatrix) {
  for (const int k : {1, 2}) {
    Mats a = matrices(2, 7);
    a[1](2, 2) = 0;
    const Mats b = sides(10, 7, k);
    const Array left(context, dtype, a), x(context, dtype, b);
    const Info info(context, 10);
    ASSERT_OK(shoal_solve_triangular(context.get(), left, x, x, info, nullptr));
    const Mats found = x.get();
    EXPECT_EQ(info.get(), (std::vector{0, 0, 0, 0, 0, 3, 3, 3, 3, 3}));
    for (int m = 0; m < 5; ++m)
      EXPECT_TRUE(residual(a[0], found[m], b[m], {}, dtype) < kLimit && all_nan(found[5 + m]));
  }
}

SHOAL_INSTANTIATE(SharedTriangle, configs(true));

TEST(SolveTriangularArguments, AreCheckedBeforeAnythingIsWritten) {
  Context context = Context::cpu();
  const Array a(context, SHOAL_FLOAT32, {identity(3)}), b(context, SHOAL_FLOAT32, {Mat(3, 2)}),
      x(context, SHOAL_FLOAT32, 1, 3, 2), wide(context, SHOAL_FLOAT64, {Mat(3, 2)});
  const Info info(context, 1);
  const auto solve = [&](const Array& matrix, const Array& side, const Options& options) {
    const shoal_solve_triangular_options c = options.to_c();
    return shoal_solve_triangular(context.get(), matrix, side, x, info, &c);
  };
  EXPECT_REFUSED(solve(b, b, {}), SHOAL_INVALID_VALUE, "a must be square, got 3 x 2");
  EXPECT_REFUSED(solve(a, b, {.right = true}), SHOAL_INVALID_VALUE, "b must be 3 x 3, got 3 x 2");
  EXPECT_REFUSED(solve(a, a, {}), SHOAL_INVALID_VALUE, "x must be 3 x 3, got 3 x 2");
  EXPECT_REFUSED(solve(a, wide, {}), SHOAL_INVALID_TYPE, "b must be float32, got float64");
  EXPECT_REFUSED(solve(a, b, {.transpose = true, .adjoint = true}), SHOAL_INVALID_VALUE, "transpose and adjoint");
  EXPECT_TRUE(all_nan(x.get()[0]));
}

TEST(SolveTriangularInCpp, SolvesTheTransposedSystem) {
  Context context = Context::cpu();
  const double a[] = {2, 0, 1, 4}, b[] = {4, 8};
  double x[2] = {};
  std::int32_t info = 1;
  solve_triangular(context, matrices(a, 1, 2, 2), vectors(b, 1, 2), vectors(x, 1, 2), &info, {.transpose = true});
  EXPECT_EQ((std::vector<double>{x[0], x[1], double(info)}), (std::vector<double>{1, 2, 0}));
}

TEST(SolveTriangularChecks, NoticeCorruptedResults) {
  const Mat one = identity(2);
  EXPECT_EQ(residual(one, one, one, {}, SHOAL_FLOAT32), 0);
  EXPECT_GT(residual(one, one * 1.0001, one, {}, SHOAL_FLOAT32), kLimit);
  EXPECT_FALSE(residual(one, one * NAN, one, {}, SHOAL_FLOAT32) < kLimit);
}

}  // namespace
}  // namespace shoal::test
