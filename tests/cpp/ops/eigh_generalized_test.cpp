#include "shoal/eigh_generalized.hpp"

#include "support/eigenpairs.hpp"
#include "support/fixture.hpp"
#include "support/graded.hpp"
#include "support/large_eigenproblems.hpp"

namespace shoal::test {
namespace {

using Options = shoal_eigh_generalized_options;

struct Solution {
  Mats w, v;
  std::vector<int> info;
};

// The larger of the residual and the distance of V from B-orthonormality. The tests' B have a condition of 9.
double error(const Mat& a, const Mat& b, int itype, const Mat& w, const Mat& v, shoal_dtype dtype) {
  const int n = a.rows();
  const Mat scaled = v * diagonal(w);
  const Mat residual = itype == 1 ? a * v - b * scaled : (itype == 2 ? a * b : b * a) * v - scaled;
  const Mat gram = itype == 3 ? v * adjoint(v) - b : adjoint(v) * b * v - identity(v.cols());
  return std::max(ratio(residual, norm(a) * norm(v) * (itype == 1 ? 1 : norm(b)), n, dtype),
                  ratio(gram, itype == 3 ? norm(b) : 1, n, dtype));
}

class Pencil : public Fixture {
 protected:
  // One b is broadcast; no b or no sizes are passed as null.
  Solution solve(const Mats& a, const Mats& b, Options options = {}, const std::vector<int>& sizes = {},
                 Layout layout = Layout::row_major, int kept = -1, bool vectors = true) {
    const int count = int(a.size()), n = a[0].rows(), k = kept < 0 ? n : kept;
    const Array left(context, dtype, a, layout), w(context, real_dtype(dtype), count, k, 1, layout),
        v(context, dtype, count, n, k, layout);
    const Array right(context, dtype, b.empty() ? a : b, layout);
    const Array orders(context, SHOAL_INT32,
                       several(count, [&](int m) { return identity(1) * (sizes.empty() ? n : sizes[m]); }));
    const Info info(context, count);
    options.struct_size = sizeof options;
    check((factored ? shoal_eigh_factored : shoal_eigh_generalized)(
        context.get(), left, b.empty() ? nullptr : &right.description, sizes.empty() ? nullptr : &orders.description, w,
        vectors ? &v.description : nullptr, info, &options));
    EXPECT_TRUE(w.gaps_untouched() && v.gaps_untouched());
    return {w.get(), v.get(), info.get()};
  }

  void expect_accurate(const Mat& a, const Mat& b, int itype, const Mat& w, const Mat& v) {
    EXPECT_LT(error(a, b, itype, w, v, dtype), kLimit);
    EXPECT_TRUE(ascends(w));
    EXPECT_TRUE(has_standard_phase(v));
  }
  shoal_status dry_run(int n, int /*cols*/) override {
    const shoal_batch a = described(dtype, n, n), w = described(real_dtype(dtype), n);
    return shoal_eigh_generalized(context.get(), &a, &a, nullptr, &w, &a, nullptr, nullptr);
  }
  // Lower triangular, with a real diagonal of both signs and a condition of about 3.
  Mats triangles(int count, int n) const {
    return several(count, [&](int k) {
      const Mat x = random_matrix(n, n, dtype, 70 + k) * (0.25 / std::sqrt(n));
      return rounded(
          Mat(n, n, [&](int i, int j) { return i > j ? x(i, j) : Scalar(i == j ? (i == 1 ? -1.25 : 1) : 0); }), dtype);
    });
  }
  bool factored = false;  // solve takes b for its factor

  Mats hermitian(int count, int n) const {
    return several(count, [&](int k) { return random_hermitian(n, dtype, k); });
  }
  Mats definite(int count, int n) const {
    return several(count, [&](int k) { return random_definite(n, dtype, 50 + k); });
  }
};

TEST_P(Pencil, KeepsSmallEigenvaluesWithBAndWithSizes) {
  const double span = real_dtype(dtype) == SHOAL_FLOAT32 ? 1e5 : 1e10, tolerance = reduction_tolerance(dtype);
  for (const int n : {3, 8, 24}) {
    SCOPED_TRACE(n);
    // The grading is all in B, which is diagonal.
    const Mat c = random_definite(n, dtype, 0);
    std::vector<double> d = grades(n, span, Order::shuffled, n);
    for (double& x : d) x = std::exp2(std::round(std::log2(x)));
    const Mat a = graded(c, d, dtype);
    EXPECT_TRUE(has_relative_accuracy(a, solve({c}, {graded(identity(n), d, dtype)}, {.itype = 2}).w[0], tolerance));

    const std::vector sizes = {n, n - 1, n / 2 + 1};
    for (const bool vectors : {true, false}) {
      const Solution ragged = solve(Mats(3, a), {}, {}, sizes, Layout::row_major, -1, vectors);
      for (int k = 0; k < 3; ++k) {
        const int size = sizes[k];
        EXPECT_TRUE(has_relative_accuracy(block(a, 0, 0, size, size), block(ragged.w[k], 0, 0, size, 1), tolerance));
      }
    }
  }
}

TEST_P(Pencil, SolvesEachTypeWithOwnAndSharedB) {
  for (const int n : served_orders({1, 2, 3, 4, 5, 9, 17, 35})) {
    const Mats a = hermitian(3, n), all = definite(3, n);
    for (const Mats& b : {all, Mats{all[0]}}) {
      for (const int itype : {1, 2, 3}) {
        SCOPED_TRACE(testing::Message() << "n = " << n << ", itype " << itype << ", " << b.size() << " of b");
        const Solution s = solve(a, b, {.itype = itype});
        EXPECT_TRUE(ran_as_forced());
        EXPECT_EQ(s.info, std::vector<int>(3));
        for (int k = 0; k < 3; ++k) expect_accurate(a[k], b[k % b.size()], itype, s.w[k], s.v[k]);
      }
    }
  }
}

TEST_P(Pencil, SolvesBothSidesOfEveryBucket) {
  int turn = 0;
  for (const int n : orders_at_bounds(gpu && !emulated ? 170 : 40)) {
    SCOPED_TRACE(n);
    const int itype = 1 + turn++ % 3;
    const Mats a = hermitian(1, n), b = definite(1, n);
    const Solution s = solve(a, b, {.itype = itype});
    EXPECT_EQ(s.info[0], 0);
    expect_accurate(a[0], b[0], itype, s.w[0], s.v[0]);
  }
}

TEST_P(Pencil, ReadsOneTriangleInEveryLayout) {
  for (const int n : served_orders({3, 10})) {
    const Mats a = hermitian(6, n), b = definite(6, n);
    for (const Layout layout : kLayouts) {
      const bool upper = layout != Layout::padded;
      const auto spoiled = [&](const Mats& x) {
        return several(6, [&](int k) { return with_unread_triangle(x[k] + identity(n) * Scalar(0, 3), upper); });
      };
      const Solution s = solve(spoiled(a), spoiled(b), {.upper = upper, .first = 1}, {}, layout, 2);
      const Solution values = solve(a, b, {}, {}, layout, n, false);
      for (int k = 0; k < 6; ++k) {
        expect_accurate(a[k], b[k], 1, s.w[k], s.v[k]);
        EXPECT_LT(ratio(s.w[k] - block(values.w[k], 1, 0, 2, 1), norm(a[k]), n, dtype), kLimit);
      }
    }
  }
}

TEST_P(Pencil, FlagsEachKindOfFailure) {
  for (const int n : served_orders({4, 7, 19})) {
    Mats a = hermitian(6, n), b = definite(6, n);
    const Solution clean = solve(a, b);
    a[0](n - 1, 0) = NAN, b[1](1, 1) = INFINITY, b[2](2, 2) = -1;
    a[4] = rounded(a[4] * (largest_number(dtype) / 8), dtype), b[4] = b[4] * 0x1p-20;
    const Solution s = solve(a, b);
    EXPECT_EQ(s.info, (std::vector{-1, -1, 3, 0, -4, 0}));
    for (const int k : {0, 1, 2, 4}) EXPECT_TRUE(all_nan(s.w[k]) && all_nan(s.v[k]));
    for (const int k : {3, 5}) EXPECT_TRUE(same_bits(s.w[k], clean.w[k]) && same_bits(s.v[k], clean.v[k]));
    EXPECT_EQ(solve(hermitian(3, n), {b[2]}).info, std::vector(3, 3));
  }
}

TEST_P(Pencil, SolvesRaggedBatchesWithoutReadingThePadding) {
  if (method == "thread") GTEST_SKIP() << "it takes no sizes";
  const int n = 36;
  const std::vector<int> sizes = {3, 36, 0, 17, 1, 8, 3, 9, 5};
  const auto padded = [&](const Mat& x) {
    return Mat(n, n, [&](int i, int j) { return std::max(i, j) < x.rows() ? x(i, j) : NAN; });
  };
  const Mats a = several(9, [&](int k) { return random_hermitian(sizes[k], dtype, k); });
  const Mats b = several(9, [&](int k) { return random_definite(sizes[k], dtype, k); });
  const Mats padded_a = several(9, [&](int k) { return padded(a[k]); }),
             padded_b = several(9, [&](int k) { return padded(b[k]); });
  for (const int itype : {0, 1, 2}) {
    const Solution s = solve(padded_a, itype == 0 ? Mats{} : padded_b, {.itype = itype}, sizes, kLayouts[itype]);
    EXPECT_EQ(s.info, std::vector<int>(9));
    for (int k = 0; k < 9; ++k) {
      const int m = sizes[k];
      SCOPED_TRACE(testing::Message() << "size " << m << ", itype " << itype);
      expect_accurate(a[k], itype == 0 ? identity(m) : b[k], std::max(itype, 1), block(s.w[k], 0, 0, m, 1),
                      block(s.v[k], 0, 0, m, m));
      EXPECT_EQ(norm(block(s.w[k], m, 0, n - m, 1)) + norm(block(s.v[k], m, 0, n - m, n)) +
                    norm(block(s.v[k], 0, m, n, n - m)),
                0);
    }
  }
  const Solution all = solve(padded_a, padded_b, {}, sizes),
                 part = solve(padded_a, padded_b, {.first = 4}, sizes, Layout::row_major, 3);
  for (int k = 0; k < 9; ++k) EXPECT_LT(ratio(part.v[k] - block(all.v[k], 0, 4, n, 3), 1, n, dtype), kLimit);
}

TEST_P(Pencil, SolvesEachTypeFromOwnAndSharedFactors) {
  factored = true;
  int turn = 0;
  for (const int n : served_orders({1, 3, 4, 7, 18})) {
    const Mats a = hermitian(3, n), l = triangles(3, n);
    for (const int count : {3, 1}) {
      for (const int itype : {1, 2, 3}) {
        SCOPED_TRACE(testing::Message() << "n = " << n << ", itype " << itype << ", " << count << " of b");
        const bool upper = ++turn % 2 == 0;
        const Mats given = several(count, [&](int k) {
          return with_unread_triangle((upper ? adjoint(l[k]) : l[k]) + identity(n) * Scalar(0, 3), upper);
        });
        const Solution s = solve(a, given, {.upper = upper, .precision = turn % 5 == 0, .itype = itype}, {},
                                 kLayouts[turn / 2 % std::size(kLayouts)]);
        EXPECT_EQ(s.info, std::vector<int>(3));
        for (int k = 0; k < 3; ++k) expect_accurate(a[k], l[k % count] * adjoint(l[k % count]), itype, s.w[k], s.v[k]);
      }
    }
  }
}

TEST_P(Pencil, FlagsFactorsThatAreSingularOrNotFinite) {
  factored = true;
  for (const int n : served_orders({4, 11})) {
    const Mats a = hermitian(4, n);
    Mats l = triangles(4, n);
    l[0](2, 1) = NAN, l[1](1, 1) = l[1](3, 3) = 0, l[3](0, 0) = INFINITY;
    for (const int itype : {1, 2}) {
      const Solution s = solve(a, l, {.itype = itype});
      EXPECT_EQ(s.info, (std::vector{-1, 2, 0, -1}));
      for (int k = 0; k < 4; ++k) {
        EXPECT_EQ(all_nan(s.w[k]) && all_nan(s.v[k]), k != 2);
        EXPECT_EQ(solve(a, {l[k]}, {.itype = itype}).info, std::vector(4, s.info[k]));
      }
    }
  }
}

TEST_P(Pencil, TakesSubsetsOfRaggedBatchesWithASharedBOrFactor) {
  if (method == "thread") GTEST_SKIP() << "it takes no sizes";
  const int n = 13;
  const std::vector<int> sizes = {12, 4, 0, 9, 4};
  const Mats a = hermitian(5, n);
  Mat l = triangles(1, n)[0], b = rounded(l * adjoint(l), dtype);
  l(12, 3) = b(12, 3) = NAN;
  for (const bool is_factor : {false, true}) {
    factored = is_factor;
    const Solution s = solve(a, {factored ? l : b}, {.first = 1, .itype = 2}, sizes, Layout::row_major, 3);
    EXPECT_EQ(s.info, std::vector<int>(5));
    for (const int k : {0, 1, 3, 4}) {
      const int m = sizes[k];
      expect_accurate(block(a[k], 0, 0, m, m), block(b, 0, 0, m, m), 2, s.w[k], block(s.v[k], 0, 0, m, 3));
    }
  }
}

TEST_P(Pencil, AFaultOfASharedBFailsOnlyTheSizesThatReachIt) {
  if (method == "thread") GTEST_SKIP() << "it takes no sizes";
  const std::vector<int> sizes = {3, 4, 5, 7, 8, 10, 1};
  const Mats a(7, random_hermitian(10, dtype, 0));
  Mat b = random_definite(10, dtype, 1);
  const Solution clean = solve(a, {b}, {}, sizes);
  b(4, 4) = -1, b(7, 2) = NAN;
  const Solution s = solve(a, {b}, {}, sizes);
  EXPECT_EQ(s.info, (std::vector{0, 0, 5, 5, -1, -1, 0}));
  for (const int k : {0, 1, 6}) EXPECT_LT(ratio(s.w[k] - clean.w[k], norm(clean.w[k]), sizes[k], dtype), kLimit);
}

TEST_P(Pencil, WidensASharedBOnceForEveryChunk) {
  const Mats a = hermitian(40, 4), b = definite(1, 4);
  context.set_scratch_cap(12'000);
  const Solution s = solve(a, b, {.precision = SHOAL_PRECISION_DOUBLE});
  for (int k = 0; k < 40; ++k) expect_accurate(a[k], b[0], 1, s.w[k], s.v[k]);
}

TEST_P(Pencil, RefusesOrFlagsSizesOutOfRange) {
  if (method == "thread") GTEST_SKIP() << "it takes no sizes";
  EXPECT_EQ(solve(hermitian(3, 4), definite(3, 4), {}, {4, 1, 0}).info, std::vector<int>(3));
  if (!gpu) {
    EXPECT_THROW(solve(hermitian(3, 4), {}, {}, {4, 5, -1}), Error);
    return;
  }
  const Solution s = solve(hermitian(3, 4), definite(3, 4), {}, {4, 5, -1});
  EXPECT_EQ(s.info, (std::vector{0, -3, -3}));
  EXPECT_TRUE(all_nan(s.w[1]) && all_nan(s.v[2]));
}

SHOAL_INSTANTIATE(Pencil, every_method("eigh_generalized"));

class RaggedPencil : public Pencil {};

// The matrices join a stage of the reduction at different steps, or not at all.
TEST_P(RaggedPencil, BlocksShareMatricesOfManyOrders) {
  if (!gpu) GTEST_SKIP() << "only a GPU has blocks";
  const std::vector<int> sizes = emulated ? std::vector{64, 49, 0, 55} : std::vector{620, 130, 0, 289, 517, 400};
  const Mats a = hermitian(int(sizes.size()), sizes[0]);
  for (const char* forced : {"eigh:spread", "eigh:panels"}) {
    check(shoal_testing_force(context.get(), forced));
    const Solution s = solve(a, {}, {}, sizes);
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      const int m = sizes[k];
      SCOPED_TRACE(testing::Message() << forced << ", size " << m);
      if (m == 0) continue;
      EXPECT_LT(probed_ratio(block(a[k], 0, 0, m, m), block(s.w[k], 0, 0, m, 1), block(s.v[k], 0, 0, m, m), dtype),
                kLimit);
    }
  }
}

// Teams of different orders share warps, and the graded matrix goes round again.
TEST_P(RaggedPencil, WarpsShareMatricesOfManyOrders) {
  if (!gpu) GTEST_SKIP() << "only a GPU has warps";
  const std::vector<int> sizes = {17, 24, 0, 1, 19, 7, 25, 31, 2, 33, 40, 9, 22, 35, 13};
  Mats a = hermitian(int(sizes.size()), 40);
  a[4] = graded(a[4], grades(40, 1e4, Order::shuffled, 0), dtype);
  for (const char* forced : {"eigh:staged", "eigh:jacobi_rows"}) {
    check(shoal_testing_force(context.get(), forced));
    const Solution s = solve(a, {}, {}, sizes), values = solve(a, {}, {}, sizes, Layout::row_major, -1, false);
    EXPECT_TRUE(ran(context, forced));
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      const int m = sizes[k];
      SCOPED_TRACE(testing::Message() << forced << ", size " << m);
      if (m == 0) continue;
      const Mat x = block(a[k], 0, 0, m, m);
      expect_accurate(x, identity(m), 1, block(s.w[k], 0, 0, m, 1), block(s.v[k], 0, 0, m, m));
      EXPECT_LT(ratio(diagonal(values.w[k] - s.w[k]), norm(x), m, dtype), kLimit);
    }
  }
}

// At this order LAPACK takes a few matrices, and lanes take many.
TEST_P(RaggedPencil, ResultsDoNotDependOnTheSizesOfTheOthers) {
  if (gpu) GTEST_SKIP() << "only the CPU groups the matrices by size";
  const Mats a = hermitian(9, 60), b = definite(9, 60);
  for (const Mats& right : {b, Mats{}}) {
    const Solution alike = solve(a, right, {}, std::vector(9, 60)),
                   alone = solve(a, right, {}, {60, 1, 2, 3, 4, 5, 6, 7, 8});
    EXPECT_TRUE(same_bits(alike.w[0], alone.w[0]) && same_bits(alike.v[0], alone.v[0]));
  }
}

SHOAL_INSTANTIATE(RaggedPencil, automatic_configs());

TEST(PencilInCpp, SolvesThroughTheTypedLayer) {
  const double a[] = {2, 0, 0, 12}, b[] = {2, 0, 0, 4};
  double w[2], v[4];
  std::int32_t info = 1;
  Context cpu = Context::cpu();
  eigh(cpu, matrices(a, 1, 2, 2), {.b = matrices(b, 1, 2, 2)}, vectors(w, 1, 2), matrices(v, 1, 2, 2), &info);
  EXPECT_EQ(info, 0);
  EXPECT_DOUBLE_EQ(w[1], 3);
  EXPECT_DOUBLE_EQ(v[3], 0.5);
  const auto factor = matrices(b, 1, 2, 2);
  eigvalsh(cpu, matrices(a, 1, 2, 2), {.b_factor = factor}, vectors(w, 1, 2), &info);
  EXPECT_DOUBLE_EQ(w[1], 0.75);
  EXPECT_THROW(eigvalsh(cpu, matrices(a, 1, 2, 2), {.b = factor, .b_factor = factor}, vectors(w, 1, 2), &info), Error);
  EXPECT_GT(error(identity(1), identity(1), 1, identity(1) * 1.001, identity(1), SHOAL_FLOAT32), kLimit);
}

}  // namespace
}  // namespace shoal::test
