// For tests of the operations that are made from the SVD.
#pragma once

#include "support/fixture.hpp"

namespace shoal::test {

class FromSvd : public Fixture {
 protected:
  static constexpr int kCount = 4;

  // Full rank, rank one, zero, and one that fails.
  Mats inputs(int m, int n) const {
    const Mat full = with_singular_values(m, n, [](int k) { return k + 1; }, dtype, 0);
    return {full, Mat(m, n, [](int, int) { return 1; }), Mat(m, n), full * NAN};
  }
  void expect_last_failed(const Mats& results) const {
    EXPECT_EQ(info.get(), (std::vector{0, 0, 0, -1}));
    EXPECT_TRUE(all_nan(results.back()));
  }

  // Calls compute(input) on a matrix and its multiples at either end of the range, and compares what `output` holds.
  void expect_scale_free(int m, int n, const Array& output, bool inverse, const auto& compute) {
    // The largest singular value of the second matrix overflows, and the entries of the third are subnormal.
    const int top = std::ilogb(largest_number(dtype));
    const Mat a(m, n, [](int i, int j) { return i == j ? 0.25 : 1.75; });
    const double factors[] = {1, std::ldexp(1, top), std::ldexp(1, -top - 1), 1};
    ASSERT_OK(compute(Array(context, dtype, several(kCount, [&](int k) { return a * factors[k]; }))));
    EXPECT_EQ(info.get(), std::vector(kCount, 0));
    const Mats all = output.get();
    for (const int k : {1, 2})
      EXPECT_LT(ratio(all[k] * (inverse ? factors[k] : 1) - all[0], 4 * norm(all[0]), all[0].rows(), dtype), kLimit);
  }

  const Info info{context, kCount};
};

}  // namespace shoal::test
