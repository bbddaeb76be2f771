// solve, inv and lu_solve by every method.
#include "support/lu_fixture.hpp"

namespace shoal::test {
namespace {

// Its shapes are an order and a number of right-hand sides.
class Solve : public Lu {
 protected:
  shoal_status dry_run(int n, int sides) override {
    const shoal_batch a = described(dtype, n, n), b = described(dtype, n, sides);
    return shoal_solve(context.get(), &a, &b, &b, nullptr, nullptr);
  }
  std::vector<Dimensions> bounds() {
    std::vector<Dimensions> shapes = at_bounds(70, [](int n) { return Dimensions(n, 1); });
    for (const int n : {4, 5})
      std::ranges::copy(at_bounds(9, [&](int sides) { return Dimensions(n, sides); }), std::back_inserter(shapes));
    return shapes;
  }
};

TEST_P(Solve, SolvesBothSidesOfEveryBound) {
  for (const auto& [n, sides] : bounds()) {
    const Mats a = random(2, n, n), b = random(2, n, sides, 5);
    expect_solved(a, b, solve(a, b));
  }
}

TEST_P(Solve, SolvesForManySidesAndInvertsInEveryLayout) {
  int turn = 0;
  for (const int n : served_orders({5, 8, 11, 20, 24, 32})) {
    const Mats a = random(n < 12 ? 19 : 3, n, n), ones(a.size(), identity(n));
    for (const int sides : {n, 35}) {
      const Mats b = random(int(a.size()), n, sides, 5);
      expect_solved(a, b, solve(a, b, kLayouts[turn++ % 5]));
    }
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      const Array inverse(context, dtype, a, layout);
      const Info info(context, int(a.size()));
      ASSERT_OK(shoal_inv(context.get(), inverse, inverse, info, nullptr));
      expect_solved(a, ones, {inverse.get(), info.get()});
    }
  }
  const Mats a = random(1, 3, 3), b = random(1, 3, 4, 5);
  expect_solved(a, b, solve(a, b));
}

// An inverse X can leave X A - I small and A X - I hundreds of times too large, as getri's does here.
TEST_P(Solve, InvertsIllConditionedMatricesFromTheRight) {
  for (const int n : orders()) {
    const Mats a = {rounded(Mat(n, n, [](int i, int j) { return std::exp(-(i - j) * (i - j) / 9.0); }), dtype)};
    const Array inverse(context, dtype, a);
    const Info info(context, 1);
    ASSERT_OK(shoal_inv(context.get(), inverse, inverse, info, nullptr));
    expect_solved(a, {identity(n)}, {inverse.get(), info.get()});
  }
}

TEST_P(Solve, SolvesSystemsWhoseEliminationOverflows) {
  const double big = std::ldexp(1, std::ilogb(largest_number(dtype)));
  for (const int n : orders()) {
    // The second pivot is 3 big, and so is the second entry of L^-1 b.
    const Mat a(n, n, [](int i, int j) { return i < 2 && j < 2 ? (i > j ? -1.5 : 1.5) : (i == j ? 1.5 : 0); });
    for (const int sides : {1, 34}) {
      // Separate triangular solves overflow on a huge B as BLAS does.
      const double size_of_b = sides == 1 && method != "composite" ? big : 1;
      const Mat b(n, sides, [](int, int) { return 1.5; }), x(n, sides, [](int i, int) { return i != 0; });
      const Solutions each = solve({a, a * big, a}, {b, b * big, b * size_of_b}),
                      shared = solve({a * big}, Mats(3, b * big)),
                      by_columns = solve({a * big}, {b * big}, Layout::column_major);
      for (const Mat& result : {each.x[0], each.x[1], each.x[2] * (1 / size_of_b), shared.x[2], by_columns.x[0]})
        EXPECT_LT(ratio(result - x, 1, n, dtype), kLimit) << n << " x " << sides;
    }
  }
}

SHOAL_INSTANTIATE(Solve, every_method("solve"));

class LuSolve : public Solve {
  shoal_status dry_run(int n, int sides) override {
    const shoal_batch a = described(dtype, n, n), pivots = described(SHOAL_INT32, n), b = described(dtype, n, sides);
    return shoal_lu_solve(context.get(), &a, &pivots, &b, &b, nullptr, nullptr);
  }
};

TEST_P(LuSolve, SolvesBothSidesOfEveryBound) {
  for (const auto& [n, sides] : bounds()) {
    const Mats a = random(2, n, n), b = random(2, n, sides, 5);
    expect_solved(a, b, solve(factor(a), b));
  }
}

TEST_P(LuSolve, SolvesTheAdjointSystemAndFailsEachSystemAlone) {
  for (const int n : served_orders({4, 14, 70})) {
    const Mats a = random(5, n, n), adjoints = several(5, [&](int k) { return adjoint(a[k]); });
    Mats b = random(5, n, 2, 5);
    Factors f = factor(a);
    const Solutions clean = solve(f, b, {.adjoint = true});
    expect_solved(adjoints, b, clean);
    f.lu[0](n - 1, 0) = INFINITY, f.lu[1](0, n - 1) = NAN, f.lu[2](2, 2) = f.lu[2](n - 1, n - 1) = 0, b[3](1, 1) = NAN;
    const Solutions spoiled = solve(f, b, {.adjoint = true});
    EXPECT_EQ(spoiled.info, (std::vector{-1, -1, 3, -1, 0}));
    EXPECT_TRUE(all_nan(spoiled.x[0]) && all_nan(spoiled.x[2]) && same_bits(spoiled.x[4], clean.x[4]));
  }
}

TEST_P(LuSolve, SharesFactorsAndFailsEachSystemAlone) {
  for (const int n : {3, 13}) {
    const Mats a = random(1, n, n);
    Mats b = random(40, n, 1, 5);
    const Factors f = factor(a);
    expect_solved({adjoint(a[0])}, b, solve(f, b, {.adjoint = true}));
    const Solutions clean = solve(f, b);
    expect_solved(a, b, clean);
    b[7](1) = INFINITY;
    const Solutions spoiled = solve(f, b);
    EXPECT_TRUE(spoiled.info[7] == -1 && all_nan(spoiled.x[7]));
    EXPECT_TRUE(spoiled.info[8] == 0 && same_bits(spoiled.x[8], clean.x[8]));
  }
}

SHOAL_INSTANTIATE(LuSolve, every_method("lu_solve"));

}  // namespace
}  // namespace shoal::test
