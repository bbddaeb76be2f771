// The SVD through another factorization: a tree of QRs, the polar decomposition, or eigh.
#include "support/svd_fixture.hpp"

namespace shoal::test {
namespace {

using SvdTree = Svd;

TEST_P(SvdTree, SolvesLongMatricesAndFlagsBadOnes) {
  context.set_scratch_cap(1 << 18);
  for (const auto& [m, n] : {Dimensions{1100, 4}, {9, 600}}) {
    Mats a = random(4, m, n);
    a[1] = Mat(m, n, [&](int i, int j) { return a[0](i / 2, j / 2); });
    a[2](m - 1, n - 1) = NAN, a[3] = Mat(m, n, [&](int, int) { return largest_number(dtype) / 2; });
    const Triplets all = solve(a, {}, {.layout = Layout::padded}), leading = solve({a[0]}, {}, {.rank = 2});
    EXPECT_EQ(all.info, (std::vector{0, 0, -1, -4}));
    for (const int k : {0, 1}) expect_accurate(a[k], all, k);
    for (const int k : {2, 3}) EXPECT_TRUE(all_nan(all.u[k]) && all_nan(all.s[k]) && all_nan(all.vh[k]));
    const Mat error = a[0] * adjoint(leading.vh[0]) - leading.u[0] * diagonal(block(all.s[0], 0, 0, 2, 1));
    EXPECT_LT(ratio(error, norm(a[0]), std::max(m, n), dtype), kLimit);
  }
}

SHOAL_INSTANTIATE(SvdTree, svd_configs("tree"));

using SvdThroughPolar = Svd;

TEST_P(SvdThroughPolar, SolvesLapacksFamilies) {
  for (const auto& [m, n] :
       emulated ? std::vector{Dimensions{7, 9}} : std::vector<Dimensions>{{130, 130}, {150, 197}}) {
    Family family = general_family(m, n, dtype);
    // Rounding errors alone would leave these singular.
    family.matrices.push_back(Mat(m, n, [](int, int) { return 1; })), family.names.emplace_back("ones");
    family.matrices.push_back(Mat(m, n, [](int i, int j) { return j == i + 1; })), family.names.emplace_back("shift");
    const Mat first = random_matrix(m, n, dtype, 0);
    family.matrices.push_back(Mat(m, n, [&](int i, int j) { return first(i == 1 ? 0 : i, j == 1 ? 0 : j); }));
    family.names.emplace_back("a row and a column twice");
    const Triplets result = solve(family.matrices, {}, {.layout = Layout::padded});
    for (std::size_t k = 0; k < family.names.size(); ++k) {
      SCOPED_TRACE(family.names[k]);
      expect_accurate(family.matrices[k], result, k);
    }
  }
}

TEST_P(SvdThroughPolar, FlagsBadMatricesAndKeepsDiagonalOnesExact) {
  const int m = 36, n = 34;
  Mats a = random(4, m, n);
  a[1](m - 1, 0) = INFINITY, a[2] = Mat(m, n, [&](int, int) { return largest_number(dtype) / 2; });
  a[3] = Mat(m, n, [](int i, int j) { return i == j ? std::ldexp(i % 2 * 6 - 3, -3 * i) : 0; });
  const Triplets result = solve(a);
  EXPECT_EQ(result.info, (std::vector{0, -1, -4, 0}));
  for (const int k : {1, 2}) EXPECT_TRUE(all_nan(result.u[k]) && all_nan(result.s[k]) && all_nan(result.vh[k]));
  for (const int k : {0, 3}) expect_accurate(a[k], result, k);
  for (int i = 0; i < n; ++i) EXPECT_EQ(result.s[3](i), std::abs(a[3](i, i)));
  const Triplets moved = solve({a[3], a[3], a[0], a[1]}, {}, {.vh = false, .rank = 2});
  EXPECT_TRUE(same_bits(moved.s[2], block(result.s[0], 0, 0, 2, 1)));
  EXPECT_LT(ratio(moved.u[2] - block(result.u[0], 0, 0, m, 2), 1, m, dtype), kLimit);
}

SHOAL_INSTANTIATE(SvdThroughPolar, svd_configs("polar"));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SvdThroughPolar);  // the method needs a GPU

using SvdThroughEigh = Svd;

TEST_P(SvdThroughEigh, HermitianReadsTheLowerTriangle) {
  const Family family = hermitian_family(5, dtype);
  Mats a = several(int(family.names.size()), [&](int k) { return with_unread_triangle(family.matrices[k], false); });
  a.push_back(a[0] * NAN);
  const Triplets result = solve(a, {.hermitian = true});
  for (std::size_t k = 0; k + 1 < a.size(); ++k) expect_accurate(family.matrices[k], result, k);
  EXPECT_EQ(result.info.back(), SHOAL_INFO_NOT_FINITE);
  EXPECT_TRUE(all_nan(result.u.back()) && all_nan(result.s.back()) && all_nan(result.vh.back()));
}

SHOAL_INSTANTIATE(SvdThroughEigh, svd_configs("eigh"));

}  // namespace
}  // namespace shoal::test
