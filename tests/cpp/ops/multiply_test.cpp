#include "support/fixture.hpp"

namespace shoal::test {
namespace {

class Multiply : public Fixture {
 protected:
  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, 3), b = described(dtype, 3, cols), c = described(dtype, rows, cols);
    return shoal_testing_multiply(context.get(), &a, &b, &c, nullptr, 1, 0);
  }

  // Each entry is within the rounding of its own sum. With beta = 0, C starts as NaN.
  void expect_right(Dimensions shape, int depth, double alpha, double beta, Layout of_a, Layout of_b, Layout of_c) {
    const auto [m, n] = shape;
    SCOPED_TRACE(testing::Message() << m << " x " << depth << " x " << n);
    const int count = m * n <= 16 ? 35 : 2;
    const auto random = [&](int rows, int cols, int seed) {
      return several(count, [&](int k) { return random_matrix(rows, cols, dtype, seed + k); });
    };
    const Mats a = random(m, depth, 0), b = random(depth, n, 100), before = random(m, n, 200);
    const Array c = beta == 0 ? Array(context, dtype, count, m, n, of_c) : Array(context, dtype, before, of_c);
    ASSERT_OK(shoal_testing_multiply(context.get(), Array(context, dtype, a, of_a), Array(context, dtype, b, of_b), c,
                                     Info(context, count), alpha, beta));
    EXPECT_TRUE(c.gaps_untouched());
    const Mats after = c.get();
    for (int k = 0; k < count; ++k) {
      const double bound = std::abs(alpha) * norm(a[k]) * norm(b[k]) + std::abs(beta) * norm(before[k]);
      EXPECT_LE(norm(after[k] - (a[k] * b[k] * alpha + before[k] * beta)), (depth + 2) * epsilon(dtype) * bound) << k;
    }
  }
};

TEST_P(Multiply, IsRightOnBothSidesOfEveryBoundAndTile) {
  std::vector<Dimensions> shapes = at_bounds(70, [](int k) { return Dimensions(k, k); });
  std::ranges::copy(served({{1, 40}, {33, 2}, {16, 17}, {32, 33}, {65, 64}}), std::back_inserter(shapes));
  for (const Dimensions& shape : shapes)
    for (const int depth : {1, 19})
      expect_right(shape, depth, 1, 0, Layout::row_major, Layout::row_major, Layout::row_major);
}

TEST_P(Multiply, ScalesAndAddsInEveryLayout) {
  for (const Layout one : kLayouts) {
    expect_right({13, 10}, 35, -1, 1, one, Layout::row_major, Layout::column_major);
    expect_right({5, 18}, 4, 0.5, -2, Layout::column_major, one, one);
  }
}

SHOAL_INSTANTIATE(Multiply, every_method("multiply"));

}  // namespace
}  // namespace shoal::test
