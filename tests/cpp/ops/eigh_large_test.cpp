// The methods for orders that no team holds. Without a card, the orders are the least that still take several blocks,
// launches, merges and panels.
#include "support/fixture.hpp"
#include "support/graded.hpp"
#include "support/large_eigenproblems.hpp"

namespace shoal::test {
namespace {

class LargeEigh : public Fixture {
 protected:
  void SetUp() override { skip_unless_it_serves(40); }
  shoal_status dry_run(int n, int /*cols*/) override {
    const shoal_batch a = described(dtype, n, n), w = described(real_dtype(dtype), n);
    return shoal_eigh(context.get(), &a, &w, &a, nullptr, nullptr);
  }

  void expect_solved(const Family& family) {
    const LargeEigenproblem problem(context, dtype, family.matrices);
    ASSERT_OK(problem.run(context, false));
    const Mats alone = problem.w.get();
    ASSERT_OK(problem.run(context));
    EXPECT_TRUE(ran_as_forced());
    EXPECT_EQ(problem.info.get(), std::vector<int>(family.names.size()));
    const Mats w = problem.w.get(), v = problem.v.get();
    for (std::size_t k = 0; k < w.size(); ++k) {
      const Mat& a = family.matrices[k];
      SCOPED_TRACE(family.names[k] + ", n = " + std::to_string(a.rows()));
      EXPECT_LT(probed_ratio(a, w[k], v[k], dtype), kLimit);
      EXPECT_LT(ratio(transpose(alone[k] - w[k]), norm(a), a.rows(), dtype), kLimit);
      EXPECT_TRUE(ascends(w[k]) && ascends(alone[k]) && has_standard_phase(v[k]));
    }
  }
  void expect_solved(int n) { expect_solved({{random_hermitian(n, dtype, n)}, {"random"}}); }

  // The largest order that one block's registers hold.
  int registers() const { return size_of(dtype) == 4 ? 256 : (size_of(dtype) == 8 ? 192 : 128); }
  Mats random(int count, int n) const {
    return several(count, [&](int k) { return random_hermitian(n, dtype, k); });
  }
};

TEST_P(LargeEigh, SolvesClusteredLowRankAndGradedSpectra) {
  expect_solved(large_hermitian_family(emulated ? 67 : 601, dtype));
}

TEST_P(LargeEigh, HandsOverToTheRegisters) {
  expect_solved(registers() + 3);
  if (!emulated) expect_solved(registers() + 1);
}

// Past the registers of an H200, unless it is the method's limit.
TEST_P(LargeEigh, GoesThroughEveryStage) {
  if (emulated) GTEST_SKIP() << "needs a card";
  if (method == "spread" || method == "block") return expect_solved(773);
  expect_solved(size_of(dtype) == 4 ? 2853 : (size_of(dtype) == 8 ? 2151 : 1447));
}

TEST_P(LargeEigh, AMatrixHasTheSameBitsInEveryPlaceAndChunk) {
  // There are more matrices than the blocks of a card can take at once.
  const int n = emulated ? 43 : 300, count = emulated ? 11 : 71;
  const Mats kinds = {random_hermitian(n, dtype, 0), identity(n), random_hermitian(n, dtype, 1) * NAN};
  const LargeEigenproblem problem(context, dtype, several(count, [&](int k) { return kinds[k % 2 == 0 ? 0 : k % 3]; }));
  const std::size_t whole = context.scratch_needed([&] { check(problem.run(context)); });
  for (const std::size_t cap : {whole, whole / 3}) {
    context.set_scratch_cap(cap + 4096);
    EXPECT_LE(context.scratch_needed([&] { check(problem.run(context)); }), cap + 4096);
    ASSERT_OK(problem.run(context));
    const Mats w = problem.w.get(), v = problem.v.get();
    EXPECT_LT(probed_ratio(kinds[0], w[0], v[0], dtype), kLimit);
    for (int k = 2; k < count; k += 2) EXPECT_TRUE(same_bits(w[k], w[0]) && same_bits(v[k], v[0])) << k;
    EXPECT_EQ(norm(v[1] - identity(n)) + norm(diagonal(w[1]) - identity(n)), 0);
    EXPECT_EQ(problem.info.get()[5], SHOAL_INFO_NOT_FINITE);
    EXPECT_TRUE(all_nan(w[5]) && all_nan(v[5]));
  }
}

TEST_P(LargeEigh, KeepsSmallEigenvaluesWithoutVectors) {
  if (method == "spread") GTEST_SKIP() << "the method is not used for these";
  const int n = 50;
  const double span = real_dtype(dtype) == SHOAL_FLOAT32 ? 1e5 : 1e10;
  const Mat a = graded(correlations(n, Correlation::dense, dtype, n), grades(n, span, Order::shuffled, n), dtype);
  const LargeEigenproblem problem(context, dtype, {a});
  ASSERT_OK(problem.run(context, false));
  EXPECT_TRUE(has_relative_accuracy(a, problem.w.get()[0], reduction_tolerance(dtype)));
}

TEST_P(LargeEigh, ASubsetIsPartOfTheWhole) {
  const int n = emulated ? 70 : 523, first = n / 2 + 1, kept = 5;
  const Mats a = random(emulated ? 1 : 2, n);
  const LargeEigenproblem all(context, dtype, a), part(context, dtype, a, first, kept);
  ASSERT_OK(all.run(context));
  ASSERT_OK(part.run(context));
  EXPECT_TRUE(same_bits(part.w.get().back(), block(all.w.get().back(), first, 0, kept, 1)));
  EXPECT_EQ(norm(part.v.get().back() - block(all.v.get().back(), 0, first, n, kept)), 0);
}

std::vector<Config> staged_methods() {
  std::vector<Config> configs = every_method("eigh");
  std::erase_if(configs,
                [](const Config& c) { return c.method != "spread" && c.method != "panels" && c.method != "block"; });
  return configs;
}

SHOAL_INSTANTIATE(LargeEigh, staged_methods());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(LargeEigh);

TEST(LargeEighChecks, NoticeCorruptedResults) {
  const Mat w(40, 1, [](int i, int) { return i + 1; }), v = identity(40), a = diagonal(w);
  EXPECT_EQ(probed_ratio(a, w, v, SHOAL_FLOAT32), 0);
  EXPECT_GT(probed_ratio(a, w * 1.001, v, SHOAL_FLOAT32), kLimit);
  EXPECT_GT(probed_ratio(a, w, v * 1.001, SHOAL_FLOAT32), kLimit);
  EXPECT_GT(probed_ratio(a, w * NAN, v, SHOAL_FLOAT32), kLimit);
}

}  // namespace
}  // namespace shoal::test
