#include "support/eigh_fixture.hpp"

namespace shoal::test {
namespace {

TEST_P(Eigh, SolvesLapacksFamilies) {
  const std::vector<int> sizes = served({1, 2, 3, 4, 5, 8, 13, 32, 41});
  ASSERT_FALSE(sizes.empty());
  for (const int n : sizes) expect_family_accurate(n, {});
}

TEST_P(Eigh, SolvesBothSidesOfEveryBucket) {
  // A card goes past the order at which each type's reduction leaves the registers.
  const int most = !gpu ? 70 : (method == "jacobi" ? 40 : (emulated ? 129 : 260));
  for (const int n : orders_at_bounds(most)) {
    SCOPED_TRACE(n);
    const Mats a = {random_hermitian(n, dtype, 0), with_eigenvalues(n, [](int k) { return k % 3; }, dtype, 1)};
    const Eigenpairs pairs = solve(a), values = solve(a, {}, false);
    for (std::size_t k = 0; k < a.size(); ++k) {
      expect_accurate(a[k], pairs, k);
      EXPECT_LT(ratio(diagonal(values.w[k] - pairs.w[k]), norm(a[k]), n, dtype), kLimit);
    }
  }
}

// The order decides the tree of merges and how many teams share a block, and the batch ends within the last block.
TEST_P(Eigh, SolvesEveryOrderWithNeighbours) {
  if (method != "staged" && method != "jacobi_rows") GTEST_SKIP() << "only these pack teams of any size";
  for (int n = 1; n <= (emulated ? 27 : 100); n += emulated && n > 12 ? 7 : 1) {
    if (served({n}).empty()) continue;
    SCOPED_TRACE(n);
    const Mats kinds = {random_hermitian(n, dtype, 0), with_eigenvalues(n, [](int k) { return k % 4 == 1; }, dtype, 1)};
    const int count = 3 + 64 / n;
    const Eigenpairs pairs = solve(several(count, [&](int k) { return kinds[k % 2]; }));
    for (int k = 0; k < 2; ++k) expect_accurate(kinds[k], pairs, k);
    for (int k = 2; k < count; ++k)
      EXPECT_TRUE(same_bits(pairs.w[k], pairs.w[k % 2]) && same_bits(pairs.v[k], pairs.v[k % 2])) << k;
  }
}

// Divide and conquer moves k equal poles over 0.75 k eps, which must not show in the eigenvalues. Bisection tells how
// far the reduction alone parts them.
TEST_P(Eigh, KeepsAMultipleEigenvalueTogether) {
  if (method != "staged" && method != "team") GTEST_SKIP() << "only these merge in one kernel";
  for (const int n : served({32, 64})) {
    const Mat x = random_matrix(n, 1, dtype, 0) * 0.02, a = rounded(identity(n) + x * adjoint(x), dtype);
    const Eigenpairs result = solve({a});
    expect_accurate(a, result, 0);
    const auto spread = [&](const Eigenpairs& r) { return (r.w[0](n - 2) - r.w[0](0)).real() / epsilon(dtype); };
    EXPECT_LT(spread(result), spread(solve({a}, {}, false)) + 8) << n;
  }
}

// The staged method then takes QL for eigenvalues alone, and one thread for each root of a merge.
TEST_P(Eigh, SolvesLongBatches) {
  if (method != "staged") GTEST_SKIP() << "only its kernels depend on the length";
  for (const auto& [n, vectors] : {std::pair{13, false}, {18, false}, {21, true}, {59, true}}) {
    SCOPED_TRACE(n);
    const Mat level = random_definite(n, dtype, 0);
    const Mats kinds = {level, graded(level, grades(n, span(), Order::shuffled, 1), dtype), identity(n)};
    const int count = (emulated ? 2 : 150) * (vectors ? 2 : 96) + 1;
    const Eigenpairs many = solve(several(count, [&](int k) { return kinds[k % 3]; }), {}, vectors), few = solve(kinds);
    for (int k = count - 3; k < count; ++k) {
      if (vectors) expect_accurate(kinds[k % 3], many, k);
      EXPECT_LT(ratio(diagonal(many.w[k] - few.w[k % 3]), norm(kinds[k % 3]), n, dtype), kLimit);
      EXPECT_TRUE(n > 24 || has_relative_accuracy(kinds[k % 3], many.w[k], reduction_tolerance(dtype)));
    }
  }
}

TEST_P(Eigh, SolvesLapacksFamiliesInSeveralMergesAndPanels) {
  if (!gpu || emulated) GTEST_SKIP() << "needs a card";
  const std::vector<int> orders = served({130, 270});
  if (orders.empty() || method == "jacobi") GTEST_SKIP() << "the method has no merges or panels";
  for (const int n : orders) expect_family_accurate(n, {});
}

TEST_P(Eigh, ReducesInMemoryUntilTheRegistersTakeOver) {
  if (method != "block") GTEST_SKIP() << "only the block kernels do";
  const int n = 3 + (size_of(dtype) == 4 ? 256 : (size_of(dtype) == 8 ? 192 : 128));
  const Mat a = random_hermitian(n, dtype, 0);
  expect_accurate(a, solve({a}), 0);
}

TEST_P(EighByJacobi, SolvesLapacksFamilies) {
  for (const int n : served({1, 2, 3, 6, 11, 24}, {.method = Method::jacobi}))
    expect_family_accurate(n, {.method = Method::jacobi});
}

TEST_P(EighByJacobi, ObeysItsLimits) {
  for (const int n : served({4, 7, 18}, {.method = Method::jacobi})) {
    const Mat a = random_hermitian(n, dtype, 0), descending = diagonal(Mat(n, 1, [&](int i, int) { return n - i; }));
    const auto off_diagonal = [&](const Eigenpairs& r) {
      return norm(adjoint(r.v[0]) * a * r.v[0] - diagonal(r.w[0])) / norm(a);
    };
    const Eigenpairs stopped = solve({a, descending}, {.max_sweeps = 1, .sort = false}),
                     loose = solve({a}, {.tol = 0.2});
    EXPECT_EQ(stopped.info, (std::vector{int{SHOAL_INFO_NO_CONVERGENCE}, 0}));
    EXPECT_LT(orthogonality(stopped.v[0], dtype), kLimit);
    EXPECT_LT(off_diagonal(stopped), 1);
    EXPECT_EQ(norm(diagonal(stopped.w[1]) - descending), 0);
    EXPECT_EQ(loose.info[0], 0);
    EXPECT_LT(off_diagonal(loose), 0.4);
    EXPECT_GT(off_diagonal(loose), 1e-5);
  }
}

TEST_P(Eigh, ReadsOneTriangleInEveryLayout) {
  for (const int n : served({3, 4, 5, 8, 12, 35})) {
    const Mats a = random(n < 10 ? 70 : 2, n);
    const Eigenpairs expected = solve(a);
    for (const Layout layout : kLayouts) {
      for (const bool upper : {false, true}) {
        const auto spoiled = [&](int k) { return with_unread_triangle(a[k] + identity(n) * Scalar(0, 7), upper); };
        const Eigenpairs result = solve(several(int(a.size()), spoiled), {.upper = upper}, true, layout);
        for (std::size_t k = 0; k < a.size(); ++k) {
          expect_accurate(a[k], result, k);
          EXPECT_TRUE(same_bits(result.w[k], expected.w[k]));
        }
      }
    }
  }
}

TEST_P(Eigh, FlagsBadMatricesAndLeavesTheirNeighboursAlone) {
  for (const int n : served({3, 4, 6, 10, 34})) {
    Mats a = random(7, n);
    const Eigenpairs clean = solve(a);
    a[1](0, 0) = INFINITY, a[3](n - 1, 0) = NAN, a[4] = Mat(n, n, [&](int, int) { return largest_number(dtype) / 2; });
    std::swap(a[0], a[6]);
    const Eigenpairs result = solve(a);
    EXPECT_EQ(result.info, (std::vector{0, -1, 0, -1, -4, 0, 0}));
    EXPECT_EQ(solve(a, {}, false).info, result.info);
    for (const int k : {1, 3, 4}) EXPECT_TRUE(all_nan(result.w[k]) && all_nan(result.v[k]));
    for (const auto& [now, before] : {std::pair{0, 6}, {2, 2}, {5, 5}, {6, 0}})
      EXPECT_TRUE(same_bits(result.w[now], clean.w[before]) && same_bits(result.v[now], clean.v[before]));
  }
}

TEST_P(Eigh, ReturnsASubset) {
  for (const int n : served({4, 6, 20, 37})) {
    Mats a = random(3, n);
    a[1] = graded(a[1], grades(n, 100, Order::shuffled, 0), dtype);
    a[2] = diagonal(Mat(n, 1, [](int i, int) { return -i; }));
    const Eigenpairs all = solve(a), part = solve(a, {.first = 1}, true, Layout::column_major, 2);
    for (std::size_t k = 0; k < a.size(); ++k) {
      EXPECT_TRUE(same_bits(part.w[k], block(all.w[k], 1, 0, 2, 1)));
      EXPECT_EQ(norm(part.v[k] - block(all.v[k], 0, 1, n, 2)), 0);
    }
  }
}

TEST_P(Eigh, WorksInPlace) {
  for (const int n : served({3, 5, 20})) {
    Mats a = random(5, n);
    a[1] = graded(a[1], grades(n, 100, Order::shuffled, 0), dtype);
    a[2] = diagonal(Mat(n, 1, [](int i, int) { return -i; }));
    const Array both(context, dtype, a, Layout::padded), w(context, real_dtype(dtype), 5, n);
    const Info info(context, 5);
    ASSERT_OK(shoal_eigh(context.get(), both, w, both, info, nullptr));
    for (std::size_t k = 0; k < a.size(); ++k) expect_accurate(a[k], {w.get(), both.get(), info.get()}, k);
  }
}

TEST_P(Eigh, DoublePrecisionKeepsSmallEigenvalues) {
  if (method == "thread_ql") GTEST_SKIP() << "the method is not used for order 2";
  // The small eigenvalue of [1 x; x y] is near eps of single precision.
  const double x = 4097.0 / 4096, y = rounded(identity(1) * (x * x), dtype)(0).real() + 0x1p-23,
               smallest = (y - x * x) / (1 + y);
  const Mat a(2, 2, [&](int i, int j) { return i != j ? x : (i == 0 ? 1 : y); });
  const Mat overflowing(2, 2, [&](int, int) { return largest_number(dtype); });
  const Eigenpairs result = solve({a, overflowing}, {.precision = Precision::float64});
  EXPECT_NEAR(result.w[0](0).real() / smallest, 1, 1e-6);
  EXPECT_EQ(result.info, (std::vector{0, int{SHOAL_INFO_OVERFLOW}}));
  EXPECT_TRUE(all_nan(result.v[1]));
}

SHOAL_INSTANTIATE(Eigh, for_small_orders());
SHOAL_INSTANTIATE(EighByJacobi, with_jacobi());

class LargeEigh : public Eigh {};

TEST_P(LargeEigh, SolvesBeyondTheChipAndTheRegisters) {
  check(shoal_testing_force(context.get(), gpu ? "block" : ""));
  const int n = dtype == SHOAL_FLOAT32 ? 515 : (dtype == SHOAL_COMPLEX64 ? 259 : 230);
  const Mats a = {random_hermitian(n, dtype, 0)};
  expect_accurate(a[0], solve(a), 0);
}

// V is checked on a few vectors X, since whole products of this order would take minutes here.
TEST_P(LargeEigh, SolvesPastOrder1024) {
  if (!gpu || emulated) GTEST_SKIP() << "needs a card";
  const int n = 1061;
  const Mats a = random(2, n);
  const Mat x = random_matrix(n, 4, dtype, 9);
  for (const char* forced : {"", "eigh:block"}) {
    SCOPED_TRACE(forced);
    check(shoal_testing_force(context.get(), forced));
    const Eigenpairs values = solve(a, {}, false), pairs = solve(a);
    EXPECT_TRUE(*forced == 0 || ran(context, forced));
    EXPECT_EQ(pairs.info, std::vector<int>(2));
    for (int k = 0; k < 2; ++k) {
      const Mat &w = pairs.w[k], &v = pairs.v[k], y = v * x;
      const Mat scaled(n, 4, [&](int i, int j) { return w(i) * x(i, j); });
      const double largest = std::max(-w(0).real(), w(n - 1).real());
      EXPECT_LT(ratio(a[k] * y - v * scaled, largest * norm(x), n, dtype), kLimit);
      EXPECT_LT(ratio(adjoint(v) * y - x, norm(x), n, dtype), kLimit);
      EXPECT_LT(ratio(diagonal(values.w[k] - w), largest, n, dtype), kLimit);
      EXPECT_TRUE(ascends(w) && ascends(values.w[k]) && has_standard_phase(v));
    }
  }
}

SHOAL_INSTANTIATE(LargeEigh, automatic_configs());

TEST(EighChecks, NoticeCorruptedResults) {
  const Mat w(2, 1, [](int i, int) { return i + 1; }), v = identity(2), a = diagonal(w);
  EXPECT_EQ(residual(a, w, v, SHOAL_FLOAT32) + orthogonality(v, SHOAL_FLOAT32), 0);
  EXPECT_GT(residual(a, w * 1.0001, v, SHOAL_FLOAT32), kLimit);
  EXPECT_GT(residual(a, w * NAN, v, SHOAL_FLOAT32), kLimit);
  EXPECT_GT(orthogonality(v * 1.0001, SHOAL_FLOAT32), kLimit);
  EXPECT_TRUE(has_relative_accuracy(a, w, 1e-9));
  EXPECT_FALSE(has_relative_accuracy(a, w * 1.0001, 1e-5) || has_relative_accuracy(a, w * NAN, 1e-5));
  EXPECT_FALSE(ascends(w * -1));
  EXPECT_FALSE(has_standard_phase(v * -1) || has_standard_phase(v * Scalar(0.6, 0.8)));
}

}  // namespace
}  // namespace shoal::test
