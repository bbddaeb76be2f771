#include "shoal/expm.hpp"

#include <numbers>

#include "support/exponential.hpp"
#include "support/fixture.hpp"

namespace shoal::test {
namespace {

Mat matrix(int n, std::initializer_list<double> entries) {
  return {n, n, [&](int i, int j) { return entries.begin()[i * n + j]; }};
}

class Expm : public Fixture {
 protected:
  shoal_status dry_run(int n, int /*cols*/) override {
    const shoal_batch a = described(dtype, n, n);
    return shoal_expm(context.get(), &a, &a, nullptr, nullptr);
  }

  // In place.
  Mats expm(const Mats& a, const std::vector<int>& codes = {}, Layout layout = Layout::row_major) {
    const Array both(context, dtype, a, layout);
    const Info info(context, int(a.size()));
    EXPECT_EQ(shoal_expm(context.get(), both, both, info, nullptr), SHOAL_OK) << shoal_last_error();
    EXPECT_EQ(info.get(), codes.empty() ? std::vector<int>(a.size()) : codes);
    return both.get();
  }

  // Each entry to `ulps` of itself.
  void expect_entries(const Mat& found, const Mat& right, double ulps) {
    for (int i = 0; i < right.rows(); ++i)
      for (int j = 0; j < right.cols(); ++j)
        EXPECT_LE(std::abs(found(i, j) - right(i, j)), ulps * epsilon(dtype) * std::abs(right(i, j))) << i << " " << j;
  }
};

TEST_P(Expm, SolvesBothSidesOfEveryBucket) {
  for (const int n : orders_at_bounds(gpu ? 66 : 11)) {
    const Mats a =
        several(3, [&](int k) { return rounded(random_matrix(n, n, dtype, k) * (k * 6.0 / n + 0.01), dtype); });
    const Mats found = expm(a, {}, kLayouts[n % 5]);
    for (int k = 0; k < 3; ++k) EXPECT_LT(exponential_ratio(a[k], found[k], dtype), 4) << n << " " << k;
  }
}

TEST_P(Expm, MixesNormsAndFailuresInOneBatch) {
  for (const int n : served_orders({3, 4, 7})) {
    const Mat skew = random_matrix(n, n, dtype, 1) - adjoint(random_matrix(n, n, dtype, 1));
    Mats a;
    for (const double size : {0.0, 1e-20, 1e-3, 1.0, 30.0, 1e3})
      a.push_back(rounded(skew * (size / norm(skew)), dtype));
    a.insert(a.end(), {skew, Mat(n, n, [](int, int) { return 300; }), identity(n) * 1e30});
    a[6](n - 1, 0) = NAN;
    const Mats found = expm(a, {0, 0, 0, 0, 0, 0, SHOAL_INFO_NOT_FINITE, SHOAL_INFO_OVERFLOW, SHOAL_INFO_OVERFLOW});
    EXPECT_TRUE(same_bits(found[0], identity(n)));
    for (int k = 0; k < 6; ++k) {
      EXPECT_LT(exponential_ratio(a[k], found[k], dtype), 4) << n << " " << k;
      EXPECT_TRUE(same_bits(expm(Mats(9, a[k]))[4], found[k])) << n << " " << k;
    }
    for (int k = 6; k < 9; ++k) EXPECT_TRUE(all_nan(found[k]));
  }
}

TEST_P(Expm, KeepsEveryEntryOfTriangularMatrices) {
  const double e = std::numbers::e;
  const Mats found = expm({matrix(2, {1, 1e8, 0, -1}), matrix(2, {80, 0, 1, 80}), matrix(2, {-1e30, 0, 0, -75}),
                           matrix(2, {-0x1p20, 0, 0x1p20, -0.5}), matrix(2, {0, 0x1p100, 0, 0})});
  expect_entries(found[0], matrix(2, {e, 1e8 * std::sinh(1), 0, 1 / e}), 4);
  expect_entries(found[1], matrix(2, {1, 0, 1, 1}) * std::exp(80), 8);
  expect_entries(found[2], matrix(2, {0, 0, 0, std::exp(-75)}), 1);
  expect_entries(found[3], matrix(2, {0, 0, 0x1p20 / (0x1p20 - 0.5), 1}) * std::exp(-0.5), 8);
  expect_entries(found[4], matrix(2, {1, 0x1p100, 0, 1}), 2);
}

TEST_P(Expm, KeepsTheSlowModesOfAStiffMatrix) {
  const Mat found = expm({matrix(3, {-0x1p40, 0, 0, 0, 0, 1, 0, -1, 0})})[0];
  expect_entries(found, matrix(3, {0, 0, 0, 0, std::cos(1), std::sin(1), 0, -std::sin(1), std::cos(1)}), 8);
}

TEST_P(Expm, FollowsADiagonalSimilarity) {
  const Mat balanced = rounded(random_matrix(4, 4, real_dtype(dtype), 3), dtype);
  const auto graded = [](const Mat& a, int step) {
    return Mat(4, 4, [&](int i, int j) { return a(i, j) * std::ldexp(1, step * ((i * 3 + 1) % 4 - (j * 3 + 1) % 4)); });
  };
  for (const int step : {3, 12, 28}) {
    const Mat found = graded(expm({graded(balanced, step)})[0], -step);
    EXPECT_LT(exponential_ratio(balanced, found, dtype), 4) << step;
  }
}

TEST_P(Expm, DerivativeMatchesTheBlockMatrixAtAnyScale) {
  for (const int n : {1, 3, 5}) {
    const Mat a = random_matrix(n, n, dtype, 1), g = random_matrix(n, n, dtype, 2);
    const Mat joined(2 * n, 2 * n,
                     [&](int i, int j) { return i / n == j / n ? a(i % n, j % n) : (i < n ? g(i, j - n) : 0); });
    const Mat right = block(exponential_times(joined, identity(2 * n)), 0, n, n, n);
    const double scales[] = {1, 0x1p-100, 0x1p100, 0, NAN};
    const Array at(context, dtype, Mats(5, a), Layout::padded),
        both(context, dtype, several(5, [&](int k) { return g * scales[k]; }), Layout::scattered);
    const Info info(context, 5);
    ASSERT_OK(shoal_expm_derivative(context.get(), at, both, both, info, nullptr));
    const Mats found = both.get();
    EXPECT_EQ(info.get(), (std::vector<int>{0, 0, 0, 0, SHOAL_INFO_NOT_FINITE}));
    for (int k = 0; k < 3; ++k) EXPECT_LT(ratio(found[k] * (1 / scales[k]) - right, norm(right), n, dtype), 5) << n;
    EXPECT_EQ(norm(found[3]), 0);
    EXPECT_TRUE(all_nan(found[4]));
  }
}

SHOAL_INSTANTIATE(Expm, every_method("expm"));

TEST(ExponentialRatio, SeesOneWrongEntry) {
  const Mat a = random_matrix(4, 4, SHOAL_FLOAT64, 0);
  Mat found = exponential_times(a, identity(4));
  EXPECT_LT(exponential_ratio(a, found, SHOAL_FLOAT64), 1);
  found(2, 1) += 1e-11;
  EXPECT_GT(exponential_ratio(a, found, SHOAL_FLOAT64), kLimit);
}

}  // namespace
}  // namespace shoal::test
