// Eigenvalues far below eps |A|: of graded and diagonal matrices, and of those with a zero row.
#include "support/eigh_fixture.hpp"

namespace shoal::test {
namespace {

TEST_P(Eigh, KeepsTheSmallEigenvaluesOfGradedMatrices) {
  for (const int n : served({2, 3, 4, 6, 8, 11, 16, 19, 24})) {
    const Mat dense = correlations(n, Correlation::dense, dtype, n);
    Mats a = {random_definite(n, dtype, 0), graded(dense * -1, grades(n, span(), Order::shuffled, 1), dtype)};
    for (const Order order : {Order::descending, Order::ascending, Order::shuffled})
      a.push_back(graded(dense, grades(n, span(), order, 2), dtype));
    for (const Correlation kind : {Correlation::decaying, Correlation::banded})
      a.push_back(graded(correlations(n, kind, dtype, 0), grades(n, span(), Order::ascending, 0), dtype));
    for (const bool vectors : {true, false}) expect_small_eigenvalues(a, {}, vectors);
    if (n <= 8) expect_small_eigenvalues(a, {.method = Method::tridiagonal}, true);
  }
}

TEST_P(Eigh, KeepsThemWhereNeighboursDifferByMoreThanThePrecision) {
  if (method == "thread_ql") GTEST_SKIP() << "the method is not used for order 3";
  const EighOptions options = {.method = method == "thread" || by_jacobi() ? Method::automatic : Method::tridiagonal};
  const auto with = [&](Correlation kind) {
    return graded(correlations(3, kind, dtype, 0), grades(3, span() * span() / 100, Order::descending, 0), dtype);
  };
  const Mats a = {with(Correlation::banded), with(Correlation::decaying)};
  expect_small_eigenvalues(a, options, false);
  // LAPACK's own QL with vectors does not, and is never chosen at these orders.
  if (method != "lapack") expect_small_eigenvalues(a, options, true);
}

TEST_P(Eigh, KeepsThemAtLargerOrdersWithoutVectors) {
  const std::vector<int> orders = served({25, 50, emulated && method == "jacobi" ? 26 : 128}, {}, false);
  if (orders.empty()) GTEST_SKIP() << "the method is not used for these";
  for (const int n : orders) {
    const Mat a = graded(correlations(n, Correlation::dense, dtype, n), grades(n, span(), Order::shuffled, n), dtype);
    expect_small_eigenvalues(n < 128 ? Mats{a, a * -1} : Mats{a}, {}, false);
  }
}

TEST_P(EighByJacobi, KeepsThemWhateverTheCorrelations) {
  for (const int n : served({4, 8, 27}, {.method = Method::jacobi})) {
    const auto with = [&](Correlation kind) {
      return graded(correlations(n, kind, dtype, 1), grades(n, 1e5 * span(), Order::shuffled, 3), dtype);
    };
    expect_small_eigenvalues({with(Correlation::two_groups), with(Correlation::banded)}, {.method = Method::jacobi},
                             true);
  }
}

TEST_P(Eigh, GradedAndLevelMatricesDoNotAffectEachOther) {
  for (const int n : served({3, 6, 14, 30})) {
    const Mat level = random_definite(n, dtype, 0), steep = graded(level, grades(n, 1e4, Order::shuffled, 0), dtype);
    for (const bool vectors : {true, false}) {
      const Eigenpairs mixed = solve({level, steep, identity(n)}, {}, vectors);
      for (const int k : {0, 1}) {
        const Eigenpairs alike = solve(Mats(3, k == 0 ? level : steep), {}, vectors);
        EXPECT_TRUE(same_bits(mixed.w[k], alike.w[2]) && same_bits(mixed.v[k], alike.v[2])) << n;
      }
    }
  }
}

TEST_P(Eigh, DiagonalMatricesGiveTheirExactEntries) {
  const bool single = real_dtype(dtype) == SHOAL_FLOAT32;
  const double top = largest_number(dtype), bottom = single ? 0x1p-149 : 0x1p-1074;
  const double extremes[] = {top, -top, 3 * bottom, 0.1, -1 / top, 0, 0.1};
  for (const Method kind : {Method::automatic, Method::tridiagonal, Method::jacobi}) {
    for (const int n : served({1, 3, 6, 7, 12, 24, 33, 70}, {.method = kind})) {
      const Mats entries = {Mat(n, 1), Mat(n, 1, [](int, int) { return 1; }),
                            rounded(random_matrix(n, 1, real_dtype(dtype), 0), dtype),
                            rounded(Mat(n, 1, [&](int i, int) { return extremes[i % 7]; }), dtype)};
      Mats a = several(4, [&](int k) { return diagonal(entries[k]); });
      if (n <= 12) a.push_back(random_hermitian(n, dtype, 0));  // its sweeps pass over the others
      const Eigenpairs pairs = solve(a, {.method = kind}), values = solve(a, {.method = kind}, false);
      for (int k = 0; k < 4; ++k) {
        SCOPED_TRACE(testing::Message() << "n = " << n << ", matrix " << k << ", method " << int(kind));
        Mat sorted = entries[k];
        std::ranges::sort(&sorted(0), &sorted(0) + n, {}, [](Scalar x) { return x.real(); });
        EXPECT_EQ(norm(pairs.w[k] - sorted) + norm(values.w[k] - sorted), 0);
        EXPECT_EQ(norm(a[k] * pairs.v[k] - pairs.v[k] * diagonal(sorted)) + orthogonality(pairs.v[k], dtype), 0);
      }
    }
  }
}

TEST_P(Eigh, AZeroRowAndColumnGiveAZeroEigenvalue) {
  for (const int n : served({3, 5, 8, 13, 24})) {
    // Without a diagonal, the last one does not show its zero row there.
    const Mat dense = random_hermitian(n, dtype, 0),
              hollow(n, n, [&](int i, int j) { return i == j ? 0 : dense(i, j); });
    const Mats whole = {random_definite(n, dtype, 0), dense, hollow};
    const Mats a = several(3, [&](int k) {
      return Mat(n, n, [&](int i, int j) {
        return i == (k + 1) * (n - 1) / 3 || j == (k + 1) * (n - 1) / 3 ? 0 : whole[k](i, j);
      });
    });
    for (const bool vectors : {true, false})
      for (const Mat& w : solve(a, {}, vectors).w) EXPECT_EQ(std::count(&w(0), &w(0) + n, Scalar(0)), 1) << n;
  }
}

SHOAL_INSTANTIATE(Eigh, for_small_orders());
SHOAL_INSTANTIATE(EighByJacobi, with_jacobi());

}  // namespace
}  // namespace shoal::test
