#include "shoal/svd.hpp"
#include "support/from_svd.hpp"

namespace shoal::test {
namespace {

using Pinv = FromSvd;

TEST_P(Pinv, MeetsPenrosesConditions) {
  for (const auto& [m, n] : {Dimensions{3, 3}, {20, 5}, {10, 12}}) {
    const Mats a = inputs(m, n);
    const Array input(context, dtype, a), output(context, dtype, kCount, n, m, Layout::padded);
    const shoal_pinv_options options = PinvOptions{.rcond = 1e-4}.to_c();
    ASSERT_OK(shoal_pinv(context.get(), input, nullptr, output, info, &options));
    const Mats x = output.get();
    expect_last_failed(x);
    for (int k = 0; k < kCount - 1; ++k) {
      const Mat left = a[k] * x[k], right = x[k] * a[k];
      const double condition = norm(a[k]) * norm(x[k]);
      EXPECT_LT(ratio(left * a[k] - a[k], condition * norm(a[k]), m, dtype), kLimit);
      EXPECT_LT(ratio(right * x[k] - x[k], condition * norm(x[k]), m, dtype), kLimit);
      EXPECT_LT(ratio(left - adjoint(left), condition, m, dtype), kLimit);
      EXPECT_LT(ratio(right - adjoint(right), condition, m, dtype), kLimit);
    }
  }
}

TEST_P(Pinv, ScalingToEitherEndOfTheRangeOnlyScalesTheResult) {
  for (const auto& [m, n] : {Dimensions{3, 3}, {40, 3}, {26, 26}}) {
    const Array x(context, dtype, kCount, n, m);
    for (const bool hermitian : {false, m == n}) {
      const shoal_pinv_options options = PinvOptions{.hermitian = hermitian}.to_c();
      expect_scale_free(m, n, x, true,
                        [&](const Array& a) { return shoal_pinv(context.get(), a, nullptr, x, info, &options); });
    }
  }
}

SHOAL_INSTANTIATE(Pinv, automatic_configs());

}  // namespace
}  // namespace shoal::test
