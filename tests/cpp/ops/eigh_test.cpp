#include "shoal/eigh.hpp"

#include <algorithm>

#include "support/eigenpairs.hpp"
#include "support/fixture.hpp"
#include "support/graded.hpp"

namespace shoal::test {
namespace {

struct Eigenpairs {
  Mats w, v;
  std::vector<int> info;
};

double residual(const Mat& a, const Mat& w, const Mat& v, shoal_dtype dtype) {
  return ratio(a - v * diagonal(w) * adjoint(v), norm(a), a.rows(), dtype);
}

class Eigh : public Fixture {
 protected:
  Eigenpairs solve(const Mats& a, const EighOptions& options = {}, bool vectors = true,
                   Layout layout = Layout::row_major, int kept = -1) {
    const int count = int(a.size()), n = a[0].rows(), k = kept < 0 ? n : kept;
    const Array input(context, dtype, a, layout), w(context, real_dtype(dtype), count, k, 1, layout),
        v(context, dtype, count, n, k, layout);
    const Bytes before = input.bytes();
    const Info info(context, count);
    const shoal_eigh_options c = options.to_c();
    check(shoal_eigh(context.get(), input, w, vectors ? &v.description : nullptr, info, &c));
    EXPECT_EQ(input.bytes(), before);
    EXPECT_TRUE(w.gaps_untouched() && v.gaps_untouched());
    return {w.get(), v.get(), info.get()};
  }

  void expect_accurate(const Mat& a, const Eigenpairs& result, std::size_t k) {
    EXPECT_EQ(result.info[k], 0);
    EXPECT_LT(residual(a, result.w[k], result.v[k], dtype), kLimit);
    EXPECT_LT(orthogonality(result.v[k], dtype), kLimit);
    EXPECT_TRUE(ascends(result.w[k]));
    EXPECT_TRUE(has_standard_phase(result.v[k]));
  }

  void expect_family_accurate(int n, const EighOptions& options) {
    const Family family = hermitian_family(n, dtype);
    const Eigenpairs pairs = solve(family.matrices, options), values = solve(family.matrices, options, false);
    for (std::size_t k = 0; k < family.names.size(); ++k) {
      SCOPED_TRACE(family.names[k] + ", n = " + std::to_string(n));
      expect_accurate(family.matrices[k], pairs, k);
      EXPECT_LT(ratio(diagonal(values.w[k] - pairs.w[k]), norm(family.matrices[k]), n, dtype), kLimit);
      EXPECT_TRUE(ascends(values.w[k]));
    }
  }

  bool by_jacobi() const { return method.starts_with("jacobi"); }

  // The span of D: far beyond what an error of eps |A| would let through.
  double span() const { return real_dtype(dtype) == SHOAL_FLOAT32 ? 1e5 : 1e10; }

  void expect_small_eigenvalues(const Mats& a, const EighOptions& options, bool vectors) {
    const double tolerance = options.method == Method::jacobi ? 100 * epsilon(dtype) : reduction_tolerance(dtype);
    const Eigenpairs result = solve(a, options, vectors);
    for (std::size_t k = 0; k < a.size(); ++k) {
      SCOPED_TRACE(testing::Message() << "n = " << a[k].rows() << ", matrix " << k << ", vectors " << vectors);
      EXPECT_TRUE(has_relative_accuracy(a[k], result.w[k], tolerance));
      if (vectors) expect_accurate(a[k], result, k);
    }
  }

  // Two matrices, so that the methods for batches fit.
  shoal_status dry_run(int n, int /*cols*/) override {
    shoal_batch a = described(dtype, n, n), w = described(real_dtype(dtype), n);
    for (shoal_batch* x : {&a, &w}) x->batch_rank = 1, x->batch_shape[0] = 2, x->batch_strides[0] = n * x->cols;
    const shoal_eigh_options c = asked.to_c();
    return shoal_eigh(context.get(), &a, &w, asks_for_vectors ? &a : nullptr, nullptr, &c);
  }
  // Those of `orders` that the forced method serves with these options.
  std::vector<int> served(std::initializer_list<int> orders, const EighOptions& options = {}, bool vectors = true) {
    asked = options, asks_for_vectors = vectors;
    return served_orders(orders);
  }
  EighOptions asked;
  bool asks_for_vectors = true;

  Mats random(int count, int n) const {
    return several(count, [&](int k) { return random_hermitian(n, dtype, k); });
  }
};

class EighByJacobi : public Eigh {};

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

// The others have their tests in eigh_large_test.cpp.
std::vector<Config> for_small_orders() {
  std::vector<Config> configs = every_method("eigh");
  std::erase_if(configs, [](const Config& c) { return c.method == "spread" || c.method == "panels"; });
  return configs;
}

std::vector<Config> with_jacobi() {
  std::vector<Config> configs = every_method("eigh");
  std::erase_if(configs, [](const Config& c) {
    return c.method != "lanes" && c.method != "thread" && !c.method.starts_with("jacobi");
  });
  return configs;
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
