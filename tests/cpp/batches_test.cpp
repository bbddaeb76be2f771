// A matrix's results depend on nothing but the matrix, in a batch of any length.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "support/every_operation.hpp"

namespace shoal::test {
namespace {

std::vector<int> first_seeds(int count) {
  std::vector<int> seeds(count);
  std::iota(seeds.begin(), seeds.end(), 0);
  return seeds;
}

using Repeatable = EveryOperation;

TEST_P(Repeatable, AtAnyPositionAndBesideNans) {
  for_each_case([&](const Case& c, Problem& problem) {
    Results expected = problem.solve();
    ASSERT_TRUE(all_succeeded(expected));
    std::vector<int> seeds = first_seeds(c.count);
    std::ranges::reverse(seeds), std::ranges::reverse(expected);
    problem.set_inputs(seeds);
    EXPECT_TRUE(repeated(problem.solve(), expected, c.dtype));

    for (int k = 0; k < c.count; k += 2) seeds[k] = Problem::kPoison;
    problem.set_inputs(seeds);
    Results found = problem.solve();
    for (int k = 0; k < c.count; k += 2) {
      EXPECT_EQ(found[k].info, operation.can_fail() ? SHOAL_INFO_NOT_FINITE : 0);
      EXPECT_TRUE(std::isnan(found[k].values[0].real()));
      found[k] = expected[k];
    }
    EXPECT_TRUE(repeated(found, expected, c.dtype));
  });
}

TEST_P(Repeatable, WhateverScratchAndOutputsHeld) {
  for_each_case([&](const Case& c, Problem& problem) {
    WatchedAllocator allocator(context);
    const Results after_nans = problem.solve();
    allocator.filling = 0;
    problem.fill_outputs(0);
    EXPECT_TRUE(repeated(problem.solve(), after_nans, c.dtype));
  });
}

TEST_P(Repeatable, InPlace) {
  for_each_case([&](const Case& c, Problem& problem) {
    const Results expected = problem.solve();
    for (std::size_t in = 0; in < problem.arguments.size(); ++in) {
      for (std::size_t out = in + 1; out < problem.arguments.size(); ++out) {
        shoal_batch &input = problem.arguments[in], &output = problem.arguments[out];
        if (operation.parameters[in].role == Role::output || operation.parameters[out].role != Role::output) continue;
        if (input.dtype != output.dtype || input.rows != output.rows || input.cols != output.cols) continue;
        check(shoal_testing_copy(context.get(), output.data, input.data,
                                 c.count * input.rows * input.cols * size_of(input.dtype)));
        void* const original = std::exchange(input.data, output.data);
        EXPECT_TRUE(similar(problem.solve(), expected, c.dtype)) << "argument " << out << " over argument " << in;
        input.data = original;
      }
    }
  });
}

SHOAL_INSTANTIATE(Repeatable, on_every_device());

class Lengths : public EveryOperation {
 protected:
  void expect_every_matrix_solved(const Case& c) {
    SCOPED_TRACE(testing::Message() << c.count << " matrices of " << c.shape.m << " x " << c.shape.n);
    Problem problem = problem_for(c);
    ASSERT_OK(problem.run());
    EXPECT_TRUE(problem.results_repeat());
    const int few = std::min(c.count, 5);
    EXPECT_TRUE(similar(problem.results(0, few), problem_for({c.dtype, c.shape, few}).solve(), c.dtype));
  }
  bool large_tests_run() const { return gpu ? !emulated : std::getenv("SHOAL_LARGE_TESTS") != nullptr; }
};

TEST_P(Lengths, NoneAndOne) {
  for (const int n : {3, 20}) {
    EXPECT_EQ(problem_for({SHOAL_FLOAT64, {n, n}, 0}).run(), SHOAL_OK) << shoal_last_error();
    const Results first = {problem_for({SHOAL_FLOAT64, {n, n}, 2}).solve()[0]};
    EXPECT_TRUE(similar(problem_for({SHOAL_FLOAT64, {n, n}, 1}).solve(), first, SHOAL_FLOAT64));
  }
}

// The second and third axes of a GPU's grid end at 65,535.
TEST_P(Lengths, AroundSixteenBits) {
  if (emulated) GTEST_SKIP() << "too slow for the fiber runner";
  for (const int count : {65'535, 65'537}) expect_every_matrix_solved({SHOAL_FLOAT32, {2, 2}, count});
  if (!large_tests_run()) return;
  expect_every_matrix_solved({SHOAL_FLOAT32, {10, 9}, 65'537});
  check(shoal_testing_force(context.get(), gpu ? "block composite" : "composite"));
  expect_every_matrix_solved({SHOAL_FLOAT32, {3, 3}, 65'537});
}

TEST_P(Lengths, TwoMillion) {
  if (!large_tests_run()) GTEST_SKIP() << "needs a card, or SHOAL_LARGE_TESTS=1 on the CPU";
  expect_every_matrix_solved({SHOAL_FLOAT32, {2, 2}, (1 << 21) + 1});
}

TEST_P(Lengths, MoreElementsThanAnIntCounts) {
  if (emulated || std::getenv("SHOAL_LARGE_TESTS") == nullptr) GTEST_SKIP() << "needs SHOAL_LARGE_TESTS=1 and 40 GB";
  constexpr int kPeriod = Problem::kPeriod;
  for (const int n : {4, 16}) {
    const int count = int((std::int64_t{1} << 31) / (n * n * kPeriod) + 2) * kPeriod;
    Problem problem = problem_for({SHOAL_FLOAT32, {n, n}, count});
    ASSERT_OK(problem.run());
    const Results last = problem.results(count - kPeriod, kPeriod);
    EXPECT_TRUE(all_succeeded(last));
    EXPECT_TRUE(repeated(last, problem.results(0, kPeriod), SHOAL_FLOAT32));
  }
}

SHOAL_INSTANTIATE(Lengths, on_every_device());

TEST(Comparisons, NoticeACorruptedResult) {
  const Results good = {{{1.0, 0.0}, 0}};
  EXPECT_FALSE(identical(good, {{{1.0, -0.0}, 0}}));
  EXPECT_FALSE(identical(good, {{{1.0, 0.0}, 1}}));
  EXPECT_FALSE(similar(good, {{{1.1, 0.0}, 0}}, SHOAL_FLOAT32));
  EXPECT_FALSE(similar(good, {{{1.0, NAN}, 0}}, SHOAL_FLOAT32));
  EXPECT_FALSE(all_succeeded({{{1.0, NAN}, 0}}));
}

}  // namespace
}  // namespace shoal::test
