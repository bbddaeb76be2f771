#include "shoal/ieee.h"

#include <cmath>

#include "support/fixture.hpp"

namespace shoal::test {
namespace {

constexpr int kCount = 3, kBad = 1;

// Without row `row` and column `col`; -1 keeps all.
Mat without(const Mat& a, int row, int col) {
  const auto past = [](int i, int gap) { return gap >= 0 && i >= gap ? i + 1 : i; };
  return {a.rows() - (row >= 0), a.cols() - (col >= 0), [&](int i, int j) { return a(past(i, row), past(j, col)); }};
}

class Ieee : public Fixture {
 protected:
  // Well conditioned, also as triangles, and with rows that must be exchanged.
  Mats matrices(int n) const {
    return several(kCount, [&](int k) {
      const Mat shift(n, n, [&](int i, int j) { return i == j ? 1.0 : 3.0 * (i == 1 - j); });
      return rounded(random_matrix(n, n, dtype, k) * (0.5 / n) + shift, dtype);
    });
  }

  // solve(b, x, info) must leave the columns of one matrix that are beside a NaN as they are without it.
  void expect_other_columns(int n, bool right, auto solve) {
    Mats b = several(kCount, [&](int k) { return random_matrix(right ? 3 : n, right ? n : 3, dtype, 9 + k); });
    const auto solutions = [&] {
      const Array x(context, dtype, kCount, b[0].rows(), b[0].cols(), Layout::padded);
      const Info info(context, kCount);
      check(solve(Array(context, dtype, b), x, info));
      EXPECT_EQ(info.get(), std::vector(kCount, 0));
      return x.get();
    };
    const Mats clean = solutions();
    b[kBad](1, 1) = NAN;
    const Mats spoiled = solutions();
    EXPECT_TRUE(same_bits(spoiled[0], clean[0]) && same_bits(spoiled[2], clean[2]));
    EXPECT_TRUE(std::isnan(spoiled[kBad](1, 1).real()));
    const Mat error = without(spoiled[kBad] - clean[kBad], right ? 1 : -1, right ? -1 : 1);
    EXPECT_LT(ratio(error, norm(clean[kBad]), n, dtype), kLimit);
  }
};

TEST_P(Ieee, ANanInBReachesOnlyItsOwnSystem) {
  for (const int n : {3, 35}) {
    const Array a(context, dtype, matrices(n)), lu(context, dtype, kCount, n, n),
        pivots(context, SHOAL_INT32, kCount, n);
    ASSERT_OK(shoal_lu_factor(context.get(), a, lu, pivots, Info(context, kCount), nullptr));
    for (int v = 0; v < 24; v += n < 10 ? 1 : 7) {
      SCOPED_TRACE(testing::Message() << "order " << n << ", variant " << v);
      const shoal_solve_triangular_options options = {sizeof options, v & 1,      v >> 1 & 1,
                                                      v / 8 == 1,     v / 8 == 2, v >> 2 & 1};
      expect_other_columns(n, options.right != 0, [&](const Array& b, const Array& x, const Info& info) {
        return shoal_ieee_solve_triangular(context.get(), a, b, x, info, &options);
      });
    }
    for (int v = 0; v < 3; ++v) {
      const shoal_lu_solve_options of_lu = {sizeof of_lu, v == 1, v == 2};
      expect_other_columns(n, false, [&](const Array& b, const Array& x, const Info& info) {
        return shoal_ieee_lu_solve(context.get(), lu, pivots, b, x, info, &of_lu);
      });
      const shoal_cholesky_solve_options of_cholesky = {sizeof of_cholesky, v & 1};
      expect_other_columns(n, false, [&](const Array& b, const Array& x, const Info& info) {
        return shoal_ieee_cholesky_solve(context.get(), a, b, x, info, &of_cholesky);
      });
    }
  }
}

TEST_P(Ieee, AnInfiniteLastEntryLeavesTheRest) {
  for (const int n : {3, 35}) {
    Mats a = matrices(n);
    const Mat rest = without(a[kBad], n - 1, n - 1);
    a[kBad](n - 1, n - 1) = INFINITY;
    const Array given(context, dtype, a), result(context, dtype, kCount, n, n, Layout::column_major),
        pivots(context, SHOAL_INT32, kCount, n);
    const Info info(context, kCount);

    ASSERT_OK(shoal_ieee_inv(context.get(), given, result, info, nullptr));
    EXPECT_EQ(info.get(), std::vector(kCount, 0));
    if (!is_complex(dtype)) {  // a complex product with Inf holds NaN
      EXPECT_LT(ratio(without(result.get()[kBad], n - 1, n - 1) * rest - identity(n - 1), 10, n, dtype), kLimit);
    }

    ASSERT_OK(shoal_ieee_lu_factor(context.get(), given, result, pivots, info, nullptr));
    EXPECT_EQ(info.get(), std::vector(kCount, 0));
    const Mat lu = without(result.get()[kBad], n - 1, n - 1);
    const Mat exchanged(n - 1, n - 1, [&](int i, int j) { return rest(i < 2 ? 1 - i : i, j); });
    EXPECT_EQ(pivots.get()[kBad](0), 2.0);
    EXPECT_LT(ratio((lu - upper(lu) + identity(n - 1)) * upper(lu) - exchanged, norm(rest), n, dtype), kLimit);
  }
}

TEST_P(Ieee, CholeskyStopsAtTheFirstPivotThatIsNotPositive) {
  for (const auto& [n, value] : {std::pair(3, -1.0), {35, -1.0}, {35, double(NAN)}}) {
    for (const bool is_upper : {false, true}) {
      Mats a = several(kCount, [&](int k) { return random_definite(n, dtype, k); });
      a[kBad](n - 1, n - 1) = value;
      const Array factor(context, dtype, kCount, n, n);
      const Info info(context, kCount);
      const shoal_ieee_cholesky_options options = {sizeof options, is_upper, 0};
      ASSERT_OK(shoal_ieee_cholesky(context.get(), Array(context, dtype, a), factor, info, &options));
      EXPECT_EQ(info.get(), (std::vector{0, n, 0}));
      const Mat l = without(is_upper ? adjoint(factor.get()[kBad]) : factor.get()[kBad], -1, n - 1);
      EXPECT_LT(ratio(without(l * adjoint(l) - a[kBad], -1, n - 1), 9, n, dtype), kLimit);
    }
  }
}

TEST_P(Ieee, CholeskyMayGoOnAtNan) {
  Mats a = several(kCount, [&](int k) { return random_definite(4, dtype, k); });
  a[kBad](2, 2) = NAN;
  const Array factor(context, dtype, kCount, 4, 4);
  const Info info(context, kCount);
  const shoal_ieee_cholesky_options options = {sizeof options, 0, 1};
  ASSERT_OK(shoal_ieee_cholesky(context.get(), Array(context, dtype, a), factor, info, &options));
  EXPECT_EQ(info.get(), std::vector(kCount, 0));
  const Mat l = factor.get()[kBad], first = block(l, 0, 0, 4, 2);
  EXPECT_LT(ratio(block(first * adjoint(first) - a[kBad], 0, 0, 4, 2), 9, 4, dtype), kLimit);
  EXPECT_TRUE(all_nan(block(l, 3, 2, 1, 2)));
}

TEST_P(Ieee, ReportsTheFirstZeroPivot) {
  Mats a = matrices(4);
  for (int i = 0; i < 4; ++i) a[kBad](i, 2) = 0;
  const Array given(context, dtype, a), result(context, dtype, kCount, 4, 4), pivots(context, SHOAL_INT32, kCount, 4);
  const Info info(context, kCount);
  ASSERT_OK(shoal_ieee_lu_factor(context.get(), given, result, pivots, info, nullptr));
  EXPECT_EQ(info.get(), (std::vector{0, 3, 0}));
  ASSERT_OK(shoal_ieee_inv(context.get(), given, result, info, nullptr));
  EXPECT_EQ(info.get(), (std::vector{0, 3, 0}));
}

TEST_P(Ieee, RefusesToWorkInPlace) {
  const Array a(context, dtype, matrices(3));
  const Bytes before = a.bytes();
  EXPECT_REFUSED(shoal_ieee_inv(context.get(), a, a, Info(context, kCount), nullptr), SHOAL_INVALID_VALUE,
                 "ieee_inv: inverse must not be a");
  EXPECT_EQ(a.bytes(), before);
}

SHOAL_INSTANTIATE(Ieee, automatic_configs());

}  // namespace
}  // namespace shoal::test
