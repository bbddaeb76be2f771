#include "shoal/pivoted_qr.hpp"

#include "shoal/qr.h"
#include "support/fixture.hpp"
#include "support/pivoted_qr.hpp"

namespace shoal::test {
namespace {

Mat list(std::initializer_list<int> values) {
  return {int(values.size()), 1, [&](int i, int) { return values.begin()[i]; }};
}

class PivotedQr : public Fixture {
 protected:
  struct Factors {
    Mats q, r, order;
    std::vector<int> info;
  };

  shoal_status dry_run(int m, int n) override {
    const shoal_batch a = described(dtype, m, n), r = described(dtype, std::min(m, n), n),
                      order = described(SHOAL_INT32, n);
    return shoal_pivoted_qr(context.get(), &a, nullptr, &r, &order, nullptr, nullptr);
  }

  Factors factor(const Mats& a, bool complete = false) {
    const int count = int(a.size()), m = a[0].rows(), n = a[0].cols(), k = complete ? m : std::min(m, n);
    const Array input(context, dtype, a, kLayouts[(m + n) % 5]), q(context, dtype, count, m, k, kLayouts[m % 5]),
        r(context, dtype, count, k, n, kLayouts[n % 5]), order(context, SHOAL_INT32, count, n, 1, kLayouts[k % 5]);
    const Info info(context, count);
    EXPECT_EQ(shoal_pivoted_qr(context.get(), input, q, r, order, info, nullptr), SHOAL_OK) << shoal_last_error();
    return {q.get(), r.get(), order.get(), info.get()};
  }

  void expect_factored(const Mats& a, bool complete = false) {
    const Factors f = factor(a, complete);
    for (std::size_t k = 0; k < a.size(); ++k) {
      SCOPED_TRACE(testing::Message() << a[k].rows() << " x " << a[k].cols() << ", matrix " << k);
      EXPECT_EQ(f.info[k], 0);
      EXPECT_EQ(norm(f.r[k] - upper(f.r[k])), 0);
      EXPECT_LT(pivoted_qr_ratio(a[k], f.q[k], f.r[k], f.order[k], dtype), kLimit);
    }
  }
};

TEST_P(PivotedQr, FactorsLapacksFamilies) {
  for (const auto& [m, n] : served({{1, 1}, {4, 3}, {2, 4}, {9, 9}, {21, 6}, {5, 12}}))
    expect_factored(general_family(m, n, dtype).matrices, m == 4 || m == 21 ? method != "triangle_first" : false);
}

TEST_P(PivotedQr, SolvesBothSidesOfEveryBucket) {
  auto shapes = served({{3, 2}, {8, 8}, {16, 15}, {17, 17}, {33, 32}, {65, 40}, {7, 70}, {150, 5}, {600, 3}});
  for (const auto& shape : served({{128, 128}, {200, 190}}))
    if (gpu && !emulated) shapes.push_back(shape);
  for (const auto& shape : shapes)
    expect_factored(several(3, [&](int k) { return random_matrix(shape.first, shape.second, dtype, k); }));
}

// The columns of Kahan's matrix have equal remainders at every step, and those of the second matrix cancel to rounding.
TEST_P(PivotedQr, MeasuresRemaindersThatCancel) {
  for (const auto& [m, n] : served({{4, 3}, {31, 30}})) {
    const Mat kahan(m, n, [](int i, int j) { return std::pow(0.6, i) * (i == j ? 1 : (i < j ? -0.8 : 0)); });
    const Mat noise = random_matrix(m, n, dtype, 0);
    const Mat close(m, n, [&](int i, int j) { return noise(i, 0) + noise(i, j) * (epsilon(dtype) * 30 * (1 + j)); });
    expect_factored({rounded(kahan, dtype), rounded(close, dtype)});
  }
}

TEST_P(PivotedQr, BreaksTiesAsLapackDoes) {
  const Mat ones(4, 3, [](int i, int j) { return i == j; }),
      last(4, 3, [](int i, int j) { return i == j ? 1 + i / 2 : 0; });
  const Factors f = factor({ones, last, Mat(4, 3)});
  EXPECT_EQ(norm(f.order[0] - list({0, 1, 2})), 0);
  EXPECT_EQ(norm(f.order[1] - list({2, 1, 0})), 0);
  EXPECT_EQ(norm(f.order[2] - list({0, 1, 2})), 0);
  EXPECT_EQ(norm(f.r[0] - identity(3)), 0);
}

TEST_P(PivotedQr, OrdersColumnsFromBothEndsOfTheRangeAndFailsAlone) {
  const Mat x = random_matrix(4, 3, dtype, 5);
  const double scales[] = {64 / largest_number(dtype) / epsilon(dtype), largest_number(dtype) / 16, 1};
  Mats a = {rounded(Mat(4, 3, [&](int i, int j) { return x(i, j) * scales[j]; }), dtype), x, x};
  a[1](3, 2) = INFINITY;
  for (int i = 0; i < 4; ++i) a[2](i, 1) = largest_number(dtype);
  const Factors f = factor(a);
  EXPECT_EQ(f.info, (std::vector<int>{0, SHOAL_INFO_NOT_FINITE, SHOAL_INFO_OVERFLOW}));
  EXPECT_EQ(norm(f.order[0] - list({1, 2, 0})), 0);
  EXPECT_LT(ratio(block(f.q[0] * f.r[0], 0, 2, 4, 1) - block(a[0], 0, 0, 4, 1), scales[0], 4, dtype), kLimit);
  for (const int k : {1, 2}) {
    EXPECT_TRUE(all_nan(f.q[k]) && all_nan(f.r[k])) << k;
    EXPECT_EQ(norm(f.order[k] - list({0, 1, 2})), 0);
  }
}

TEST_P(PivotedQr, LeavesLapacksFormatInPlace) {
  if (method == "triangle_first") GTEST_SKIP() << "it has no reflectors";
  for (const auto& [m, n] : served({{3, 4}, {19, 10}})) {
    const int k = std::min(m, n);
    const Mat a = random_matrix(m, n, dtype, 1);
    const Array both(context, dtype, Mats(3, a)), tau(context, dtype, 3, k), order(context, SHOAL_INT32, 3, n),
        q(context, dtype, 3, m, k);
    const Info info(context, 3);
    const shoal_pivoted_qr_options options = {.struct_size = sizeof options, .from_one = 1};
    ASSERT_OK(shoal_geqp3(context.get(), both, both, tau, order, info, &options));
    const Mat columns = order.get()[2] - Mat(n, 1, [](int, int) { return 1; });
    ASSERT_OK(shoal_householder_product(context.get(), both, tau, q, info, nullptr));
    EXPECT_LT(pivoted_qr_ratio(a, q.get()[2], upper(block(both.get()[2], 0, 0, k, n)), columns, dtype), kLimit);
  }
}

SHOAL_INSTANTIATE(PivotedQr, every_method("pivoted_qr"));

TEST(PivotedQrRatio, SeesAPivotThatIsNotTheLongest) {
  const Mat a = diagonal(list({1, 2}));
  EXPECT_GT(pivoted_qr_ratio(a, identity(2), a, list({0, 1}), SHOAL_FLOAT64), kLimit);
  EXPECT_GT(pivoted_qr_ratio(identity(2), identity(2), identity(2), list({1, 1}), SHOAL_FLOAT64), kLimit);
}

}  // namespace
}  // namespace shoal::test
