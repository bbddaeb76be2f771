// QR of tall matrices by a tree.
#include "support/qr_fixture.hpp"

namespace shoal::test {
namespace {

class QrTree : public Qr {
 protected:
  // The fewest rows that are split, with this many columns.
  int fewest_rows(int n) {
    int m = n;
    while (served({{m, n}}).empty()) ++m;
    return m;
  }
  // By Householder's method on the whole matrix.
  static Pair whole(const Mat& a, shoal_dtype type) {
    Context cpu = Context::cpu();
    check(shoal_testing_force(cpu.get(), "lanes"));
    const Array both(cpu, type, {a}), tau(cpu, type, 1, a.cols());
    check(shoal_geqrf(cpu.get(), both, both, tau, Info(cpu, 1), nullptr));
    return {both.get(), tau.get(), {}};
  }
};

TEST_P(QrTree, GivesHouseholdersFactorsAndSigns) {
  const int m = fewest_rows(5);
  std::vector<Shape> shapes = {{m - 1, 5}, {m, 5}, {3 * m, 1}, {2 * m + 7, 19}};
  if (!emulated) shapes.insert(shapes.end(), {{20'000, 30}, {70'000, 8}});
  for (const Shape s : shapes) {
    SCOPED_TRACE(s.text());
    const Mats a = random(s.m > 5000 ? 1 : 2, s);
    const Pair result = factor(a), packed = pack(a, Layout::scattered), right = whole(a.back(), dtype);
    expect_accurate(a, result);
    const Mat r = upper(block(right.first[0], 0, 0, s.n, s.n));
    EXPECT_LT(ratio(result.second.back() - r, norm(r), s.n, dtype), kLimit);
    EXPECT_LT(ratio(packed.first.back() - right.first[0], norm(right.first[0]), s.n, dtype), kLimit);
    EXPECT_LT(ratio(packed.second.back() - right.second[0], s.n, s.n, dtype), kLimit);
  }
}

TEST_P(QrTree, KeepsExactStructureAndAnyRank) {
  const int n = 4, m = 2 * fewest_rows(n);
  const Mat x = random_matrix(m, n, dtype, 0), triangle = rounded(upper(x), real_dtype(dtype));
  const Mats a = {triangle, Mat(m, n), Mat(m, n, [&](int i, int j) { return j == 2 ? 0.0 : x(i, j / 2); })};
  const Pair result = factor(a), packed = pack({triangle});
  expect_accurate(a, result);
  for (const int k : {0, 1}) {
    EXPECT_EQ(norm(result.first[k] - Mat(m, n, [](int i, int j) { return i == j; })), 0);
    EXPECT_EQ(norm(result.second[k] - block(a[k], 0, 0, n, n)), 0);
  }
  EXPECT_EQ(norm(packed.first[0] - triangle) + norm(packed.second[0]), 0);
}

TEST_P(QrTree, FailsOnlyWhereTheResultDoes) {
  const int n = 3, m = 2 * fewest_rows(n);
  const double most = std::ldexp(1.5, std::ilogb(largest_number(dtype)));
  Mats a = random(5, {m, n});
  a[0](m - 1, 1) = NAN, a[1](0, 0) = INFINITY, a[2] = Mat(m, n, [&](int, int) { return most / 8; });
  // The last leaf alone would have sqrt(2) times `most` in its R. The whole matrix spreads that over three rows.
  a[3] = Mat(m, n, [&](int i, int j) { return j == 2 ? (i >= m - 2 ? most : 0) : (i == m - 1 - j ? 1 : 0); });
  a[3](m - 2, 0) = a[3](m - 1, 0) = 1, a[3](0, 0) = 1.25, a[3](m - 2, 1) = 0, a[3](1, 1) = 1;
  const Pair result = factor(a), packed = pack(a);
  EXPECT_EQ(result.info, (std::vector{-1, -1, -4, 0, 0}));
  EXPECT_EQ(packed.info, result.info);
  for (const int k : {0, 1, 2})
    for (const Pair* each : {&result, &packed}) EXPECT_TRUE(all_nan(each->first[k]) && all_nan(each->second[k]));
  const Mat shrink = diagonal(Mat(n, 1, [&](int j, int) { return j == 2 ? 1 / most : 1; }));
  expect_accurate(a[3] * shrink, result.first[3], result.second[3] * shrink);
  EXPECT_TRUE(same_bits(result.first[4], factor(Mats(5, a[4])).first[0]));
}

TEST_P(QrTree, WorksInPlaceAndInChunks) {
  context.set_scratch_cap(1);
  const Mats a = random(2, {fewest_rows(3) + 9, 3});
  const Array both(context, dtype, a, Layout::padded), r(context, dtype, 2, 3, 3);
  const Info info(context, 2);
  ASSERT_OK(shoal_qr(context.get(), both, both, r, info, nullptr));
  expect_accurate(a, {both.get(), r.get(), info.get()});
}

std::vector<Config> tree_configs() {
  std::vector<Config> configs = every_method("qr");
  std::erase_if(configs, [](const Config& config) { return config.method != "tree"; });
  return configs;
}
SHOAL_INSTANTIATE(QrTree, tree_configs());

}  // namespace
}  // namespace shoal::test
