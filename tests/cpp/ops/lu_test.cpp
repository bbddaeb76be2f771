// lu_factor by every method, and what is built on it.
#include "support/lu_fixture.hpp"

namespace shoal::test {
namespace {

TEST_P(Lu, FactorsLapacksFamilies) {
  for (const auto& [rows, cols] : served({{1, 1}, {3, 3}, {4, 2}, {2, 5}, {8, 8}, {19, 7}, {10, 34}, {26, 26}})) {
    const Mats a = general_family(rows, cols, dtype).matrices;
    expect_factors(a, factor(a));
  }
}

TEST_P(Lu, FactorsBothSidesOfEveryBound) {
  for (const int n : orders_at_bounds(gpu && !emulated ? 260 : 97)) {
    const Mats a = random(2, n, n);
    expect_factors(a, factor(a));
  }
}

TEST_P(Lu, FactorsLongAndLargeMatrices) {
  if (method == "thread" || method == "team" || method == "warp") GTEST_SKIP() << "registers hold none of them";
  const int large = gpu && !emulated ? 530 : 20;
  for (const auto& [rows, cols] : {Dimensions{512, 35}, {513, large}, {3, 200}, {3, 1024}, {19, 1025}}) {
    Mats a = random(3, rows, cols);
    for (int i = 0; i < rows; ++i) a[1](i, 1) = 0;
    a[2](rows - 1, cols - 1) = NAN;
    const Factors f = factor(a, {}, rows < cols ? Layout::padded : Layout::row_major);
    expect_factors({a[0], a[1]}, f);
    EXPECT_EQ(f.info, (std::vector{0, 2, -1}));
    EXPECT_TRUE(all_nan(f.lu[2]) && same_bits(f.pivots[2], unmoved(std::min(rows, cols))));
  }
}

TEST_P(Lu, FactorsPanelsOfEveryHeight) {
  if (method != "panels") GTEST_SKIP() << "the heights are those of its kernels";
  for (const int rows : {512, 1024, 1025, 2049, 4096, 4097}) {
    if (emulated && dtype != SHOAL_FLOAT64) break;
    const Mats a = random(1, rows, emulated ? 5 : 70);
    expect_factors(a, factor(a, {}, rows % 2 == 0 ? Layout::row_major : Layout::column_major));
  }
  const Mats a = random(2, 70, 70);
  expect_factors(a, factor(a, {}, Layout::column_major));
}

TEST_P(Lu, ChoosesTheFirstOfTheLargestCandidates) {
  for (const int n : orders()) {
    Mats a = random(2, n, n);
    for (int i = 0; i < n; ++i) a[0](i, 0) = i == 0 ? 0.5 : 1 - i % 2 * 2, a[1](i, 0) = 1 + i * epsilon(dtype);
    const Factors f = factor(a);
    EXPECT_EQ(f.pivots[0](0).real(), 2);
    EXPECT_EQ(f.pivots[1](0).real(), n);
  }
}

TEST_P(Lu, DividesByPivotsAtBothEndsOfTheRange) {
  const double subnormal = 1 / largest_number(dtype) / 64, huge = largest_number(dtype) / 1.5;
  for (const int n : orders()) {
    for (const double size : {subnormal, huge}) {
      Mat a = identity(n);
      a(0, 0) = size / 4, a(n - 1, 0) = size;
      a = rounded(a, dtype);
      const Factors f = factor({a});
      expect_factors({a}, f);
      EXPECT_NEAR(f.lu[0](n - 1, 0).real(), 0.25, 1e-4);
      const Mat scaled = rounded(identity(n) * size, dtype);
      EXPECT_LT(ratio(solve({scaled}, {scaled}).x[0] - identity(n), 1, 1, dtype), kLimit);
    }
  }
}

TEST_P(Lu, FactorsWithoutPivoting) {
  if (method == "lapack" || method == "cusolver" || method == "row_lanes") GTEST_SKIP() << "it always pivots";
  for (const int n : orders()) {
    Mats a = several(2, [&](int k) { return random_definite(n, dtype, k); });
    for (int j = 0; j < n; ++j) a[0](n - 1, j) *= 64;
    a[1](1, 0) = a[1](1, 1) = 0;
    const Factors f = factor(a, {.pivot = false});
    EXPECT_EQ(f.info, (std::vector{0, 2}));
    EXPECT_LT(lu_residual(a[0], f.lu[0], f.pivots[0], dtype), kLimit);
    EXPECT_TRUE(all_nan(f.lu[1]) && same_bits(f.pivots[0], unmoved(n)) && same_bits(f.pivots[1], unmoved(n)));
  }
}

TEST_P(Lu, TakesEveryLayout) {
  for (const int n : orders({4, 11, 34})) {
    const int count = n < 10 ? 66 : 2;
    const Mats a = random(count, n, n), tall = random(count, n, n - 1), b = random(count, n, 3, 7);
    for (const Layout layout : kLayouts) {
      expect_factors(tall, factor(tall, {}, layout));
      expect_solved(a, b, solve(a, b, layout));
    }
  }
}

TEST_P(Lu, SolvesWithGivenFactors) {
  for (const int n : orders()) {
    for (const auto& [sides, layout] :
         {std::pair{1, Layout::row_major}, {4, Layout::pointers}, {9, Layout::scattered}}) {
      const Mats a = random(2, n, n), b = random(2, n, sides, 3);
      const Factors f = factor(a);
      expect_solved(a, b, solve(f, b, {}, layout));
      expect_solved({transpose(a[0]), transpose(a[1])}, b, solve(f, b, {.transpose = true}, layout));
      expect_solved({adjoint(a[0]), adjoint(a[1])}, b, solve(f, b, {.adjoint = true}, layout));
    }
  }
}

TEST_P(Lu, FlagsBadSystemsAndLeavesTheirNeighboursAlone) {
  for (const int n : orders()) {
    Mats a = random(6, n, n), b = random(6, n, n == 6 ? 1 : 3, 9);
    const Factors clean = factor(a);
    const Solutions expected = solve(a, b);
    a[1](0, n - 1) = INFINITY, b[3](n - 1, b[3].cols() - 1) = NAN;
    for (int i = 0; i < n; ++i) a[2](i, 1) = 0;
    std::swap(a[0], a[5]), std::swap(b[0], b[5]);
    const Factors f = factor(a);
    EXPECT_EQ(f.info, (std::vector{0, -1, 2, 0, 0, 0}));
    EXPECT_TRUE(all_nan(f.lu[1]) && same_bits(f.pivots[1], unmoved(n)));
    EXPECT_TRUE(same_bits(f.lu[0], clean.lu[5]) && same_bits(f.lu[3], clean.lu[3]));
    const Solutions direct = solve(a, b);
    EXPECT_TRUE(same_bits(direct.x[0], expected.x[5]) && same_bits(direct.x[4], expected.x[4]));
    for (const Solutions& s : {direct, solve(f, b), solve(f, b, {.adjoint = true})}) {
      EXPECT_EQ(s.info, (std::vector{0, -1, 2, -1, 0, 0}));
      EXPECT_TRUE(all_nan(s.x[1]) && all_nan(s.x[2]) && all_nan(s.x[3]));
    }
  }
}

TEST_P(Lu, RefusesOrFlagsPivotsOutOfRange) {
  for (const int n : orders({4, 15})) {
    for (const int bad : {0, n + 1, INT32_MIN}) {
      Factors f = factor(random(2, n, n));
      f.pivots[1](n - 1) = bad;
      const Array lu(context, dtype, f.lu), pivots(context, SHOAL_INT32, f.pivots), b(context, dtype, random(2, n, 2));
      const Bytes before = b.bytes();
      const Info info(context, 2);
      const shoal_lu_solve_options options = LuSolveOptions{.transpose = bad == 0}.to_c();
      const shoal_status status = shoal_lu_solve(context.get(), lu, pivots, b, b, info, &options);
      if (gpu) {
        EXPECT_EQ(info.get(), (std::vector{0, int{SHOAL_INFO_BAD_INDEX}}));
        EXPECT_TRUE(status == SHOAL_OK && all_nan(b.get()[1]));
      } else {
        EXPECT_REFUSED(status, SHOAL_INVALID_VALUE, "pivots must be from 1 to " + std::to_string(n));
        EXPECT_EQ(b.bytes(), before);
      }
    }
  }
}

TEST_P(Lu, WorksInPlace) {
  for (const int n : orders()) {
    const Mats a = random(2, n, n), b = random(2, n, n, 4), ones(2, identity(n));
    const Array factors(context, dtype, a, Layout::padded), pivots(context, SHOAL_INT32, 2, n),
        inverse(context, dtype, a), x(context, dtype, b, Layout::padded), sides(context, dtype, b);
    const Info info(context, 2);
    ASSERT_OK(shoal_lu_factor(context.get(), factors, factors, pivots, info, nullptr));
    ASSERT_OK(shoal_lu_solve(context.get(), factors, pivots, x, x, info, nullptr));
    expect_solved(a, b, {x.get(), info.get()});
    ASSERT_OK(shoal_lu_solve(context.get(), factors, pivots, sides, factors, info, nullptr));
    expect_solved(a, b, {factors.get(), info.get()});
    ASSERT_OK(shoal_inv(context.get(), inverse, inverse, info, nullptr));
    expect_solved(a, ones, {inverse.get(), info.get()});
  }
}

TEST_P(Lu, FactorsABroadcastMatrixOnce) {
  for (const int n : orders({3, 15})) {
    const Mats a = random(3, n, n), b = random(6, n, 2, 5);
    expect_solved(a, b, solve(a, b));
    EXPECT_TRUE(ran_as_forced());
    EXPECT_EQ(solve({Mat(n, n)}, b).info, std::vector(6, 1));
  }
}

TEST_P(Lu, DeterminantsSurviveAnEliminationOutOfRange) {
  const int top = std::ilogb(largest_number(dtype)), bottom = 4 - top + std::ilogb(epsilon(dtype));
  for (const int n : orders()) {
    // Row i is multiplied by 2^exponent(k, i): not at all, to overflow, to subnormal numbers, and far from the next.
    const Mat a(n, n, [](int i, int j) { return i == j ? 1.75 : (i == j + 1 ? -1.5 : (j == i + 1 ? 1.25 : 0)); });
    const auto exponent = [&](int k, int i) { return std::array{0, top, bottom, i % 2 == 0 ? top - 9 : 9 - top}[k]; };
    const auto scaled = [&](int k) {
      return Mat(n, n, [&](int i, int j) { return a(i, j) * std::ldexp(1, exponent(k, i)); });
    };
    const Array input(context, dtype, several(4, scaled)), sign(context, dtype, 4, 1),
        logarithm(context, real_dtype(dtype), 4, 1);
    const Info info(context, 4);
    ASSERT_OK(shoal_slogdet(context.get(), input, sign, logarithm, info, nullptr));
    EXPECT_EQ(info.get(), std::vector(4, 0));
    for (int k = 1; k < 4; ++k) {
      int total = 0;
      for (int i = 0; i < n; ++i) total += exponent(k, i);
      const double right = logarithm.get()[0](0).real() + total * std::log(2);
      EXPECT_NEAR(logarithm.get()[k](0).real(), right, 4 * (std::abs(right) + n) * epsilon(dtype)) << n << ", " << k;
      EXPECT_EQ(sign.get()[k](0), 1.0);
    }
  }
}

SHOAL_INSTANTIATE(Lu, every_method("lu_factor"));

class BuiltOnLu : public Lu {};

TEST_P(BuiltOnLu, SeparatesTheFactors) {
  context.set_scratch_cap(4096);
  for (const auto& [rows, cols] : {Dimensions{5, 3}, {11, 20}}) {
    const int steps = std::min(rows, cols);
    Mats a = random(3, rows, cols);
    a[1] = Mat(rows, cols, [](int i, int) { return i; }), a[2](1, 1) = NAN;
    const Array input(context, dtype, a), p(context, dtype, 3, rows, rows), l(context, dtype, 3, rows, steps),
        u(context, dtype, 3, steps, cols, Layout::padded);
    const Info info(context, 3);
    ASSERT_OK(shoal_lu(context.get(), input, p, l, u, info, nullptr));
    EXPECT_EQ(info.get(), (std::vector{0, 0, -1}));
    for (const int k : {0, 1}) {
      EXPECT_LT(ratio(a[k] - p.get()[k] * lower(l.get()[k]) * upper(u.get()[k]), norm(a[k]), cols, dtype), kLimit);
      EXPECT_EQ(norm(upper(l.get()[k]) - block(identity(rows), 0, 0, rows, steps)), 0);
      EXPECT_EQ(norm(u.get()[k] - upper(u.get()[k])) + orthogonality(p.get()[k], dtype), 0);
    }
    EXPECT_TRUE(all_nan(p.get()[2]) && all_nan(l.get()[2]) && all_nan(u.get()[2]));
  }
}

TEST_P(BuiltOnLu, DeterminantsDoNotOverflowOnTheWay) {
  constexpr int kOrder = 22;
  const double big = std::exp2(std::ilogb(largest_number(dtype)) - 2);
  const Scalar corner = is_complex(dtype) ? Scalar(3, 4) : 5;
  // Reversing 22 rows takes 11 exchanges, so the determinant is -corner.
  Mat balanced(kOrder, kOrder, [&](int i, int j) { return i + j != kOrder - 1 ? 0 : (i > j ? big : 1 / big); });
  balanced(0, kOrder - 1) *= corner;
  const Array a(context, dtype, {balanced, identity(kOrder) * big, Mat(kOrder, kOrder), identity(kOrder) * NAN}),
      det(context, dtype, 4, 1), sign(context, dtype, 4, 1), logarithm(context, real_dtype(dtype), 4, 1);
  const Info info(context, 4), log_info(context, 4);
  ASSERT_OK(shoal_det(context.get(), a, det, info, nullptr));
  ASSERT_OK(shoal_slogdet(context.get(), a, sign, logarithm, log_info, nullptr));
  const Mats d = det.get(), s = sign.get(), l = logarithm.get();
  EXPECT_EQ(info.get(), (std::vector{0, 0, 0, -1}));
  EXPECT_EQ(log_info.get(), info.get());
  EXPECT_EQ(d[0](0), -corner);
  EXPECT_LT(std::abs(s[0](0) + corner / 5.0) + std::abs(l[0](0) - std::log(5)), 1e-6);
  EXPECT_EQ(d[1](0).real(), INFINITY);
  EXPECT_NEAR(l[1](0).real() / std::log(big), kOrder, 1e-5);
  EXPECT_TRUE(d[2](0) == 0.0 && s[2](0) == 0.0 && l[2](0).real() == -INFINITY);
  EXPECT_TRUE(all_nan(d[3]) && all_nan(s[3]) && all_nan(l[3]));
}

TEST_P(BuiltOnLu, SolvesWithinTheScratchCap) {
  constexpr std::size_t kCap = 400'000;
  context.set_scratch_cap(kCap);
  const Mats a = random(5, 66, 66), b = random(5, 66, 10, 5);
  EXPECT_LE(context.scratch_needed([&] { solve(a, b); }), kCap);
  expect_solved(a, b, solve(a, b));
}

SHOAL_INSTANTIATE(BuiltOnLu, automatic_configs());

TEST(LuInterface, SolvesThroughTheTypedLayer) {
  Context cpu = Context::cpu();
  const double a[] = {0, 2, 4, 1}, b[] = {2, 9};
  double lu[4], x[2], determinant = 0;
  std::int32_t pivots[2], info = 1;
  lu_factor(cpu, matrices(a, 1, 2, 2), matrices(lu, 1, 2, 2), vectors(pivots, 1, 2), &info);
  lu_solve(cpu, matrices(lu, 1, 2, 2), vectors(pivots, 1, 2), vectors(b, 1, 2), vectors(x, 1, 2), &info);
  det(cpu, matrices(a, 1, 2, 2), scalars(&determinant, 1), &info);
  EXPECT_EQ((std::vector{x[0], x[1], determinant}), (std::vector{2.0, 1.0, -8.0}));
  EXPECT_THROW(solve(cpu, matrices(a, 1, 1, 4), vectors(b, 1, 1), vectors(x, 1, 1), &info), Error);
  EXPECT_THROW(lu_solve(cpu, matrices(lu, 1, 2, 2), vectors(pivots, 1, 2), vectors(b, 1, 2), vectors(x, 1, 2), &info,
                        {.transpose = true, .adjoint = true}),
               Error);
}

TEST(LuChecks, NoticeCorruptedResults) {
  const Mat a = identity(2), twos(2, 2, [](int, int) { return 2; });
  EXPECT_EQ(lu_residual(a, a, unmoved(2), SHOAL_FLOAT32) + solution_residual(a, a, a, SHOAL_FLOAT32), 0);
  EXPECT_GT(lu_residual(a, a * 1.0001, unmoved(2), SHOAL_FLOAT32), kLimit);
  EXPECT_GT(lu_residual(a, a, twos, SHOAL_FLOAT32), kLimit);
  EXPECT_GT(solution_residual(a, a, a * 1.0001, SHOAL_FLOAT32), kLimit);
  EXPECT_FALSE(multipliers_are_bounded(twos, SHOAL_COMPLEX64));
}

}  // namespace
}  // namespace shoal::test
