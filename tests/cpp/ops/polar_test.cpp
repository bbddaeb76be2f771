#include "shoal/svd.hpp"
#include "support/from_svd.hpp"

namespace shoal::test {
namespace {

using Polar = FromSvd;

TEST_P(Polar, WorksInPlace) {
  for (const auto& [m, n] : {Dimensions{3, 3}, {20, 5}, {11, 10}}) {
    const Mats a = inputs(m, n);
    const Array both(context, dtype, a, Layout::pointers), definite(context, dtype, kCount, n, n);
    ASSERT_OK(shoal_polar(context.get(), both, both, definite, info, nullptr));
    const Mats u = both.get(), p = definite.get();
    expect_last_failed(u), expect_last_failed(p);
    for (int k = 0; k < kCount - 1; ++k) {
      EXPECT_LT(ratio(a[k] - u[k] * p[k], norm(a[k]), m, dtype), kLimit);
      EXPECT_LT(orthogonality(u[k], dtype), kLimit);
      EXPECT_EQ(norm(p[k] - adjoint(p[k])), 0);
    }
  }
}

TEST_P(Polar, ScalingToEitherEndOfTheRangeOnlyScalesTheResult) {
  for (const auto& [m, n] : {Dimensions{3, 3}, {40, 3}, {26, 26}}) {
    const Array u(context, dtype, kCount, m, n);
    expect_scale_free(m, n, u, false,
                      [&](const Array& a) { return shoal_polar(context.get(), a, u, nullptr, info, nullptr); });
  }
}

TEST_P(Polar, GivesAWideMatrixOrthonormalRows) {
  const int m = gpu && !emulated ? 140 : 5, n = 2 * m + 1;
  Mats a = inputs(m, n);
  a[2] = Mat(m, n, [](int i, int j) { return i == j ? 2 - i : 0; });
  const Array input(context, dtype, a), left(context, dtype, kCount, m, n), definite(context, dtype, kCount, n, n);
  ASSERT_OK(shoal_polar(context.get(), input, left, definite, info, nullptr));
  const Mats u = left.get(), p = definite.get();
  expect_last_failed(u), expect_last_failed(p);
  for (int k = 0; k < kCount - 1; ++k) {
    EXPECT_LT(ratio(a[k] - u[k] * p[k], norm(a[k]), n, dtype), kLimit);
    EXPECT_LT(ratio(p[k] * p[k] - adjoint(a[k]) * a[k], norm(a[k]) * norm(a[k]), n, dtype), kLimit);
    EXPECT_LT(orthogonality(adjoint(u[k]), dtype), kLimit);
    for (int i = 0; i < n; ++i) EXPECT_GT(p[k](i, i).real(), -kLimit * epsilon(dtype) * norm(a[k]) - 1e-300);
  }
  for (int i = 0; i < m; ++i) EXPECT_TRUE(i == 2 || u[2](i, i) == Scalar(i < 2 ? 1 : -1));
}

SHOAL_INSTANTIATE(Polar, every_method("polar"));

using AnyRotation = FromSvd;

TEST_P(AnyRotation, UndoesAReflection) {
  for (const int n : {2, 3, 10}) {
    const Mat q = random_unitary(n, dtype, 0);
    const Mat values(n, 1, [&](int k, int) { return k == 1 ? -0.25 : 4 + k; });
    // For a complex matrix the identity is nearest as well, since 0.25 times the sum of the other inverses is below 1.
    Mats a = inputs(n, n);
    a[0] = rounded(q * diagonal(values) * adjoint(q), dtype);
    const Array input(context, dtype, a), output(context, dtype, kCount, n, n, Layout::column_major);
    ASSERT_OK(shoal_nearest_rotation(context.get(), input, output, info, nullptr));
    const Mats r = output.get();
    expect_last_failed(r);
    EXPECT_LT(ratio(r[0] - identity(n), norm(a[0]), n, dtype), kLimit);
    for (int k = 0; k < kCount - 1; ++k) EXPECT_LT(orthogonality(r[k], dtype), kLimit);
  }
}

SHOAL_INSTANTIATE(AnyRotation, automatic_configs());

using NearestRotation = Fixture;

TEST_P(NearestRotation, WorksInPlaceOnMatricesOfOrderThree) {
  if (is_complex(dtype) && method != "composite") GTEST_SKIP() << "the method is for real matrices";
  // Q S with S definite has the rotation Q, also if its least eigenvalue changes sign.
  const auto rotation = [&](int seed) {
    const Mat q = random_unitary(3, SHOAL_FLOAT64, seed);
    return q * q;
  };
  Mats a = several(70, [&](int k) {
    const auto value = [&](int i) { return i != 0 ? 2.0 + i : (k % 3 - 1) * 0.25; };
    return rounded(rotation(k) * with_eigenvalues(3, value, real_dtype(dtype), k), dtype);
  });
  const Mat graded = diagonal(Mat(3, 1, [](int i, int) { return i == 0 ? 1 : -1e-25; }));
  a[5] = graded, a[6](1, 2) = NAN, a[7] = a[7] * (largest_number(dtype) / 4.125);
  for (const Layout layout : kLayouts) {
    const Array both(context, dtype, a, layout);
    const Info info(context, 70);
    ASSERT_OK(shoal_nearest_rotation(context.get(), both, both, info, nullptr));
    const Mats r = both.get();
    std::vector codes(70, 0);
    codes[6] = -1;
    EXPECT_EQ(info.get(), codes);
    EXPECT_TRUE(all_nan(r[6]));
    for (int k = 0; k < 70; ++k) {
      const Mat right = k == 5 ? diagonal(Mat(3, 1, [](int i, int) { return i == 0 ? 1 : -1; })) : rotation(k);
      EXPECT_TRUE(k == 6 || ratio(r[k] - right, 1, 3, dtype) < kLimit) << k;
    }
  }
}

SHOAL_INSTANTIATE(NearestRotation, every_method("nearest_rotation"));

}  // namespace
}  // namespace shoal::test
