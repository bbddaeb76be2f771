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

TEST_P(Polar, NearestRotationUndoesAReflection) {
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

SHOAL_INSTANTIATE(Polar, automatic_configs());

}  // namespace
}  // namespace shoal::test
