#include "shoal/multiply.hpp"

#include "support/fixture.hpp"

namespace shoal::test {
namespace {

struct Lengths {
  int m, k, n;
};

class Products : public Fixture {
 protected:
  Mats random(int count, int rows, int cols, int seed) const {
    return several(count, [&](int k) { return random_matrix(rows, cols, dtype, seed + k); });
  }
  // Within the rounding of a sum of `terms` terms whose moduli add up to `size`.
  void expect_near(const Mat& found, const Mat& exact, int terms, double size) const {
    EXPECT_LE(norm(found - exact), (std::sqrt(terms) + 4) * epsilon(dtype) * size);
  }
  // The methods that cut a matrix into pieces take only large ones.
  Lengths enlarged(Lengths l) const {
    if (method == "terms") l.k += 4100;
    if (method == "strips") l.m += 1400;
    return l;
  }
  static int count_for(Lengths l) { return l.m * l.n * l.k <= 64 ? 38 : 2; }
};

class Matmul : public Products {
 protected:
  shoal_status dry_run(int rows, int cols) override {
    const Lengths l = enlarged({rows, 3, cols});
    const shoal_batch a = described(dtype, l.m, l.k), b = described(dtype, l.k, l.n), c = described(dtype, l.m, l.n);
    return shoal_matmul(context.get(), &a, &b, &c, nullptr, nullptr);
  }

  // With beta = 0, C starts as NaN. `shared` is 'a' or 'b' for an operand of one matrix.
  void expect_right(Lengths given, const MatmulOptions& o = {}, std::array<Layout, 3> layouts = {}, char shared = 0) {
    const Lengths l = enlarged(given);
    SCOPED_TRACE(testing::Message() << l.m << " x " << l.k << " x " << l.n);
    const int count = count_for(l);
    const Mats a = random(shared == 'a' ? 1 : count, l.m, l.k, 0), b = random(shared == 'b' ? 1 : count, l.k, l.n, 100),
               before = random(count, l.m, l.n, 200);
    const auto stored = [&](const Mats& x, bool adjoined, Layout layout) {
      return Array(context, dtype, several(int(x.size()), [&](int k) { return adjoined ? adjoint(x[k]) : x[k]; }),
                   layout);
    };
    const Array c =
        o.beta == 0.0 ? Array(context, dtype, count, l.m, l.n, layouts[2]) : stored(before, false, layouts[2]);
    const shoal_matmul_options options = o.to_c();
    ASSERT_OK(shoal_matmul(context.get(), stored(a, o.adjoint_a, layouts[0]), stored(b, o.adjoint_b, layouts[1]), c,
                           nullptr, &options));
    EXPECT_TRUE(c.gaps_untouched());
    const Mats after = c.get();
    for (int k = 0; k < count; ++k) {
      const Mat &x = a[k % a.size()], &y = b[k % b.size()];
      expect_near(after[k], x * y * o.alpha + before[k] * o.beta, l.k,
                  std::abs(o.alpha) * norm(x) * norm(y) + std::abs(o.beta) * norm(before[k]));
    }
  }
};

TEST_P(Matmul, IsRightOnBothSidesOfEveryBoundAndTile) {
  std::vector<Dimensions> shapes = at_bounds(method == "terms" ? 9 : 70, [](int k) { return Dimensions(k, k); });
  if (method != "terms")
    std::ranges::copy(served({{2, 40}, {33, 2}, {16, 17}, {32, 33}, {65, 64}, {131, 5}}), std::back_inserter(shapes));
  for (const auto& [m, n] : shapes) expect_right({m, 3, n}), expect_right({m, 19, n});
  for (const Lengths l : {Lengths{1, 9, 7},
                          {7, 9, 1},
                          {1, 5, 1},
                          {3, 0, 4},
                          {3, 1, 4},
                          {6, 300, 11},
                          {4, 4, 4},
                          {6, 6, 6},
                          {7, 8, 8},
                          {9, 16, 12},
                          {13, 10, 14}})
    expect_right(l);
}

TEST_P(Matmul, ScalesAndAddsInEveryLayout) {
  const Scalar unit = is_complex(dtype) ? Scalar(0.5, -1) : 0.5;
  for (const Layout one : kLayouts) {
    expect_right({13, 35, 10}, {.alpha = -1, .beta = 1}, {one, Layout::row_major, Layout::column_major});
    expect_right({5, 4, 18}, {.alpha = unit, .beta = unit * -2.0}, {Layout::column_major, one, one});
    expect_right({3, 4, 3}, {.alpha = 2}, {Layout::row_major, Layout::row_major, one});
    expect_right({5, 8, 12}, {.alpha = 2, .beta = 3}, {one, one, one});
  }
}

TEST_P(Matmul, TakesAdjointsAndSharedOperands) {
  for (int variant = 0; variant < 12; ++variant) {
    const MatmulOptions options = {(variant & 1) != 0, (variant & 2) != 0};
    for (const Lengths l : {Lengths{3, 4, 5}, {7, 6, 1}}) expect_right(l, options, {}, "\0ab"[variant / 4]);
  }
}

TEST_P(Matmul, SpreadsNanAndInfOnlyAlongTheirRowAndColumn) {
  const Lengths l = enlarged({3, 2, 3});
  Mats a(2, Mat(l.m, l.k, [](int, int) { return 1; })), b(2, Mat(l.k, l.n, [](int, int) { return 1; }));
  a[0](1, 0) = NAN, b[0](1, 2) = INFINITY;
  const Array c(context, dtype, 2, l.m, l.n);
  ASSERT_OK(shoal_matmul(context.get(), Array(context, dtype, a), Array(context, dtype, b), c, nullptr, nullptr));
  const Mats found = c.get();
  EXPECT_TRUE(all_nan(block(found[0], 1, 0, 1, 3)));
  // BLAS multiplies by a complex alpha, whose zero imaginary part turns Inf into NaN.
  const double reached = found[0](0, 2).real();
  EXPECT_TRUE(method == "cublas" && is_complex(dtype) ? !std::isfinite(reached) : std::isinf(reached));
  EXPECT_EQ(found[0](2, 1), Scalar(l.k));
  EXPECT_EQ(norm(found[1] - a[1] * b[1]), 0);
}

SHOAL_INSTANTIATE(Matmul, every_method("multiply"));

class HermitianProduct : public Products {
 protected:
  void expect_hermitian(const Array& results, const std::function<Mat(int)>& exact, int terms,
                        const std::function<double(int)>& size) {
    EXPECT_TRUE(results.gaps_untouched());
    const Mats found = results.get();
    for (int k = 0; k < int(found.size()); ++k) {
      EXPECT_EQ(norm(found[k] - adjoint(found[k])), 0);
      expect_near(found[k], exact(k), terms, size(k));
    }
  }
};

TEST_P(HermitianProduct, GramWithAndWithoutWeights) {
  int turn = 0;
  for (const Lengths given :
       {Lengths{1, 1, 1}, {3, 5, 3}, {3, 0, 3}, {8, 64, 8}, {13, 2, 13}, {6, 140, 6}, {37, 12, 37}}) {
    for (const int variant : {0, 1, 2}) {
      const Lengths l = enlarged(given);
      if (method == "terms" && l.n > 8) continue;
      SCOPED_TRACE(testing::Message() << l.k << " x " << l.n << ", variant " << variant);
      const int count = count_for(l);
      const Mats a = random(variant == 2 ? 1 : count, l.k, l.n, 0);
      const Mats w = several(count, [&](int k) {
        return variant == 0 ? Mat(l.k, 1, [](int, int) { return 1; }) : random_matrix(l.k, 1, real_dtype(dtype), k);
      });
      const Layout layout = kLayouts[turn++ % 5];
      const Array weights(context, real_dtype(dtype), w, layout),
          g(context, dtype, count, l.n, l.n, kLayouts[turn % 4]);
      ASSERT_OK(shoal_gram(context.get(), Array(context, dtype, a, layout),
                           variant == 0 ? nullptr : &weights.description, g, nullptr, nullptr));
      const auto weighed = [&](int k) {
        return Mat(l.k, l.n, [&](int i, int j) { return w[k](i) * a[k % a.size()](i, j); });
      };
      expect_hermitian(
          g, [&](int k) { return adjoint(a[k % a.size()]) * weighed(k); }, l.k,
          [&](int k) { return norm(adjoint(a[k % a.size()])) * norm(weighed(k)); });
    }
  }
}

TEST_P(HermitianProduct, CongruenceReadsTheLowerTriangle) {
  if (method == "terms" || method == "blas") GTEST_SKIP() << "it has no matrix in the middle";
  int turn = 0;
  for (const auto& [m, n] : {Dimensions{1, 1}, {3, 3}, {2, 7}, {9, 4}, {22, 22}}) {
    for (const char shared : {'\0', 'a', 'b'}) {
      SCOPED_TRACE(testing::Message() << m << " x " << n << ", sharing " << shared);
      const int count = count_for({m, n, m});
      const Mats a = random(shared == 'a' ? 1 : count, m, n, 0),
                 b = several(shared == 'b' ? 1 : count, [&](int k) { return random_hermitian(n, dtype, k); });
      Mats spoiled = several(int(b.size()), [&](int k) { return with_unread_triangle(b[k], false); });
      spoiled[0](0, 0).imag(NAN);
      const Layout layout = kLayouts[turn++ % 5];
      const Array c(context, dtype, count, m, m, kLayouts[turn % 4]);
      ASSERT_OK(shoal_congruence(context.get(), Array(context, dtype, a, layout),
                                 Array(context, dtype, spoiled, layout), c, nullptr, nullptr));
      expect_hermitian(
          c, [&](int k) { return a[k % a.size()] * b[k % b.size()] * adjoint(a[k % a.size()]); }, 2 * n,
          [&](int k) { return norm(a[k % a.size()]) * norm(b[k % b.size()]) * norm(adjoint(a[k % a.size()])); });
    }
  }
}

SHOAL_INSTANTIATE(HermitianProduct, every_method("hermitian_product"));

using AnyProduct = Products;

TEST_P(AnyProduct, MayOverwriteAnOperand) {
  for (const int n : {3, 70}) {
    const Mats a = random(2, n, n, 0), b = several(2, [&](int k) { return random_hermitian(n, dtype, k); });
    const Array left(context, dtype, a), middle(context, dtype, b), square(context, dtype, a);
    ASSERT_OK(shoal_congruence(context.get(), left, middle, middle, nullptr, nullptr));
    ASSERT_OK(shoal_matmul(context.get(), square, square, square, nullptr, nullptr));
    ASSERT_OK(shoal_gram(context.get(), left, nullptr, left, nullptr, nullptr));
    const double size = norm(a[1]) * std::max(norm(a[1]), norm(adjoint(a[1])));
    expect_near(middle.get()[1], a[1] * b[1] * adjoint(a[1]), 2 * n, size * norm(b[1]));
    expect_near(square.get()[1], a[1] * a[1], n, size);
    expect_near(left.get()[1], adjoint(a[1]) * a[1], n, size);
  }
}

SHOAL_INSTANTIATE(AnyProduct, automatic_configs());

TEST(ProductsInCpp, MultiplyAndNameAMismatch) {
  Context context = Context::cpu();
  using Values = std::vector<double>;
  Values a = {1, 2, 3, 4}, w = {2, -1}, c = {1, 1, 1, 1};
  const View<double> x = matrices(a.data(), 1, 2, 2), y = matrices(c.data(), 1, 2, 2), v = vectors(w.data(), 1, 2);
  matmul(context, x, x, y, {.adjoint_b = true, .alpha = 2, .beta = -1});
  EXPECT_EQ(c, (Values{9, 21, 21, 49}));
  gram(context, x, y);
  EXPECT_EQ(c, (Values{10, 14, 14, 20}));
  gram(context, x, v, y);
  EXPECT_EQ(c, (Values{-7, -8, -8, -8}));
  congruence(context, x, x, y);
  EXPECT_EQ(c, (Values{29, 65, 65, 145}));
  EXPECT_REFUSED(shoal_matmul(context.get(), &v.description, &x.description, &y.description, nullptr, nullptr),
                 SHOAL_INVALID_VALUE, "b must have 1 rows");
  EXPECT_THROW(matmul(context, x, x, y, {.alpha = {0, 1}}), Error);
}

}  // namespace
}  // namespace shoal::test
