// Each gradient is held to its definition: Re tr(G^H dY) = Re tr(gradient^H dX), for a dY that is known from dX.
#include "shoal/gradients.hpp"

#include "support/fixture.hpp"

namespace shoal::test {
namespace {

double inner(const Mat& x, const Mat& y) {
  double sum = 0;
  for (int i = 0; i < x.rows(); ++i)
    for (int j = 0; j < x.cols(); ++j) sum += (std::conj(x(i, j)) * y(i, j)).real();
  return sum;
}

class Gradients : public Fixture {
 protected:
  double mismatch(const Mat& g, const Mat& dy, const Mat& gradient, const Mat& dx) const {
    const double size = std::sqrt(inner(g, g) * inner(dy, dy)) + std::sqrt(inner(gradient, gradient) * inner(dx, dx));
    return std::abs(inner(g, dy) - inner(gradient, dx)) / (size * epsilon(dtype));
  }

  // Lower triangular and well conditioned, with `diagonal` times 1 to 3 on its diagonal.
  Mat triangle(int n, int seed, double diagonal = 1) const {
    const Mat x = random_matrix(n, n, dtype, seed);
    return rounded(
        Mat(n, n, [&](int i, int j) { return i > j ? x(i, j) / double(n) : (i == j) * (1 + i % 3) * diagonal; }),
        dtype);
  }

  shoal_status dry_run(int rows, int /*cols*/) override {
    const shoal_batch x = described(dtype, rows, rows);
    return shoal_cholesky_gradient(context.get(), &x, &x, &x, nullptr, nullptr);
  }
};

using CholeskyGradient = Gradients;

TEST_P(CholeskyGradient, IsTheAdjointOfTheDerivative) {
  int turn = 0;
  for (const int n : orders_at_bounds(35)) {
    for (const bool is_upper : {false, true}) {
      const auto stored = [&](const Mat& x) { return with_unread_triangle(is_upper ? adjoint(x) : x, is_upper); };
      const Mat l = triangle(n, 0), g = lower(random_matrix(n, n, dtype, 1));
      const Layout layout = kLayouts[turn++ % 5];
      const int count = n <= 8 ? 19 : 3;
      Mats factors(count, stored(l));
      factors[1](0, 0) = NAN;
      const Array gradients(context, dtype, count, n, n, layout);
      const shoal_gradient_options options = GradientOptions{.upper = is_upper}.to_c();
      ASSERT_OK(shoal_cholesky_gradient(context.get(), Array(context, dtype, factors, layout),
                                        Array(context, dtype, Mats(count, stored(g))), gradients, nullptr, &options));
      const Mats found = gradients.get();
      for (const int seed : {2, 3}) {
        const Mat dl = triangle(n, seed, seed - 2.5) * double(n);
        EXPECT_LT(mismatch(g, dl, found[0], dl * adjoint(l) + l * adjoint(dl)), kLimit) << n;
      }
      EXPECT_EQ(norm(found[0] - adjoint(found[0])), 0);
      EXPECT_TRUE(std::isinf(norm(found[1])) && same_bits(found[0], found[count - 1]) && gradients.gaps_untouched());
    }
  }
}

SHOAL_INSTANTIATE(CholeskyGradient, every_method("cholesky_gradient"));

TEST_P(Gradients, OfATriangularSolveAreTheAdjointsOfItsDerivatives) {
  for (const auto& [n, k] : {std::pair{1, 1}, {5, 1}, {5, 4}, {9, 7}, {3, 0}}) {
    for (const GradientOptions options : {GradientOptions{}, {true, false}, {false, true}, {true, true}}) {
      const auto turned = [&](const Mat& x) { return options.upper ? adjoint(x) : x; };
      const bool unit = options.unit_diagonal;
      const Mat a = turned(unit ? triangle(n, 0, 0) + identity(n) : triangle(n, 0)), x = random_matrix(n, k, dtype, 1),
                g = random_matrix(n, k, dtype, 2);
      const Array of_a(context, dtype, 2, n, n), of_b(context, dtype, 2, n, k);
      const shoal_gradient_options c = options.to_c();
      ASSERT_OK(shoal_solve_triangular_gradient(
          context.get(), Array(context, dtype, Mats(2, with_unread_triangle(a, options.upper))),
          Array(context, dtype, Mats(2, x)), Array(context, dtype, Mats(2, g)), of_a, of_b, nullptr, &c));
      const Mat y = of_b.get()[1], whole = turned(y * adjoint(x) * -1);
      const Mat expected = turned(Mat(n, n, [&](int i, int j) { return i - j >= int{unit} ? whole(i, j) : 0; }));
      EXPECT_LE(norm(adjoint(a) * y - g), kLimit * n * epsilon(dtype) * norm(g));
      EXPECT_LE(norm(of_a.get()[1] - expected), kLimit * k * epsilon(dtype) * norm(y) * norm(adjoint(x)));
    }
  }
}

// A = U H turns by U K if dA = U (K H + a symmetric matrix).
TEST_P(Gradients, OfARotationIsTheAdjointOfItsDerivative) {
  if (is_complex(dtype)) GTEST_SKIP() << "it is real";
  const double far = std::ldexp(1, std::ilogb(largest_number(dtype)) * 3 / 4);
  const std::vector<std::array<double, 3>> stretches = {
      {3, 2, 1},       {1, 1, 1},       {2, 1, -0.5},    {2, 1, 0},
      {1, 1e-2, 1e-3}, {1, 1e-4, 1e-4}, {far, far, far}, {2 / far, 1 / far, 1 / far}};
  for (const int n : {2, 3}) {
    for (const auto& values : stretches) {
      const double size = values[0];
      const Mat z = values[1] < size / 1000 ? identity(n) : random_unitary(n, dtype, 0),
                u = random_unitary(n, dtype, 1);
      const Mat h = z * diagonal(Mat(n, 1, [&](int i, int) { return values[i] / size; })) * adjoint(z),
                g = random_matrix(n, n, dtype, 2);
      const Array gradient(context, dtype, 1, n, n);
      ASSERT_OK(shoal_rotation_gradient(context.get(), Array(context, dtype, {u * h * size}),
                                        Array(context, dtype, {u}), Array(context, dtype, {g}), gradient, nullptr,
                                        nullptr));
      const Mat x = random_matrix(n, n, dtype, 3), k = x - adjoint(x), found = gradient.get()[0] * size;
      EXPECT_LT(mismatch(g, u * k, found, u * k * h), kLimit) << n << ": " << values[1];
      EXPECT_LT(mismatch(g, Mat(n, n), found, u * (x + adjoint(x))), kLimit) << n << ": " << values[1];
    }
  }
}

TEST_P(Gradients, OfARotationLeavesOutThePlanesThatAreNotDetermined) {
  if (is_complex(dtype)) GTEST_SKIP() << "it is real";
  const Mat g = random_matrix(3, 3, dtype, 0), line(3, 3, [](int i, int j) { return i + j == 0 ? 2 : 0; });
  const Array gradients(context, dtype, 3, 3, 3);
  ASSERT_OK(shoal_rotation_gradient(context.get(), Array(context, dtype, {line, Mat(3, 3), line * NAN}),
                                    Array(context, dtype, Mats(3, identity(3))), Array(context, dtype, Mats(3, g)),
                                    gradients, nullptr, nullptr));
  const Mats found = gradients.get();
  const Mat expected(3, 3, [&](int i, int j) { return i * j == 0 ? (g(i, j) - g(j, i)) / 2.0 : 0; });
  EXPECT_LT(ratio(found[0] - expected, norm(g), 3, dtype), kLimit);
  EXPECT_TRUE(norm(found[1]) == 0 && all_nan(found[2]));
}

TEST_P(Gradients, ShowWhereAFactorOfZeroMayHideTiedVectors) {
  const auto columns = [&](const std::vector<std::array<double, 3>>& x) {
    return Array(context, real_dtype(dtype),
                 several(int(x.size()), [&](int k) { return Mat(3, 1, [&](int i, int) { return x[k][i]; }); }));
  };
  const auto flagged = [&](const Array& values, const Array& tied, const Array& g, int count, bool singular) {
    const Array terms(context, real_dtype(dtype), count, 1);
    const shoal_gradient_options options = GradientOptions{.singular = singular}.to_c();
    check(shoal_check_ties(context.get(), Array(context, dtype, Mats(count, Mat(3, 3))), nullptr, values, tied, g,
                           terms, nullptr, &options));
    std::vector<bool> found;
    for (const Mat& term : terms.get()) found.push_back(all_nan(term));
    return found;
  };
  const Array values = columns({{0, 0, 3}, {0, 0, 3}, {1, 1, 1}, {1, 1, 1}, {1, 2, 3}}),
              tied = columns({{1, 1, 0}, {1, 1, 0}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}}),
              g = columns({{2, 2, 5}, {2, 1, 5}, {0, 0, 0}, {4, 4, 4}, {1, 2, 3}});
  EXPECT_EQ(flagged(values, tied, g, 5, false), (std::vector{false, true, false, true, false}));
  EXPECT_EQ(flagged(values, tied, g, 5, true), (std::vector{true, true, false, true, false}));
  EXPECT_TRUE(flagged(columns({{0, 0, 0}}), columns({{1, 1, 1}}), columns({{0, 0, 0}}), 1, false)[0]);
}

TEST_P(Gradients, RefuseWrongArguments) {
  const Array x(context, dtype, Mats(1, identity(4))), y(context, dtype, 1, 4, 4), z(context, dtype, 1, 4, 4),
      small(context, dtype, 1, 3, 3);
  EXPECT_REFUSED(shoal_cholesky_gradient(context.get(), x, x, small, nullptr, nullptr), SHOAL_INVALID_VALUE,
                 "gradient must be 4 x 4");
  EXPECT_REFUSED(shoal_solve_triangular_gradient(context.get(), x, y, x, z, y, nullptr, nullptr), SHOAL_INVALID_VALUE,
                 "in the place of a or x");
  EXPECT_REFUSED(shoal_rotation_gradient(context.get(), x, x, x, y, nullptr, nullptr),
                 (is_complex(dtype) ? SHOAL_INVALID_TYPE : SHOAL_INVALID_VALUE),
                 (is_complex(dtype) ? "a must be real" : "at most 3 rows"));
}

SHOAL_INSTANTIATE(Gradients, automatic_configs());

TEST(GradientsInCpp, DifferentiateNumbers) {
  Context cpu = Context::cpu();
  const double root = 2, sign = 1, x = 3, g = 8;
  double of_a = 0, of_b = 0;
  const auto one = [](auto* number) { return matrices(number, 1, 1, 1); };
  cholesky_gradient(cpu, one(&root), one(&g), one(&of_a));
  EXPECT_EQ(of_a, 2);
  solve_triangular_gradient(cpu, one(&root), one(&x), one(&g), one(&of_a), one(&of_b));
  EXPECT_TRUE(of_a == -12 && of_b == 4);
  rotation_gradient(cpu, one(&root), one(&sign), one(&g), one(&of_a));
  EXPECT_EQ(of_a, 0);
  check_ties(cpu, one(&g), one(&g), one(&root), one(&sign), one(&g), one(&of_a));
  EXPECT_TRUE(std::isnan(of_a));
}

}  // namespace
}  // namespace shoal::test
