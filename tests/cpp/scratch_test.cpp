// Scratch memory is announced, capped and given back, also when there is none to be had.
#include "support/every_operation.hpp"

namespace shoal::test {
namespace {

class Scratch : public EveryOperation {
 protected:
  // The descriptions hold no data, so a query that reads any crashes.
  std::size_t query(const Case& c, std::int64_t count) {
    std::size_t bytes = 0;
    check(shoal_context_begin_scratch_query(context.get()));
    check(invoke(operation, context, describe(operation, c.dtype, c.shape, count), nullptr, operation.options.data()));
    check(shoal_context_end_scratch_query(context.get(), &bytes));
    return bytes;
  }
  // On its own a matrix may go to LAPACK, where a batch of them goes to lanes.
  std::size_t need_of_one_matrix(const Case& c) {
    check(shoal_testing_force(context.get(), gpu ? c.methods : "lanes"));
    const std::size_t in_a_lane = query(c, 1);
    check(shoal_testing_force(context.get(), c.methods));
    return std::max(in_a_lane, query(c, 1));
  }
  void set_cap(std::size_t bytes) { check(shoal_context_set_scratch_cap(context.get(), bytes)); }
};

TEST_P(Scratch, IsWhatTheQuerySaysAndMayFailAtEachRequest) {
  for_each_case([&](const Case& c, Problem& problem) {
    WatchedAllocator allocator(context);
    const std::size_t announced = query(c, c.count);
    EXPECT_EQ(allocator.requests, 0);
    const Results expected = problem.solve();
    // A query has no data, and allows for the worst: the largest sizes of a ragged batch, a matrix that LAPACK's LU
    // leaves to our kernel, a product that overwrites its reflectors, an SVD or lu_solve in place, and a graded matrix
    // on the CPU.
    const std::string path = shoal_testing_path(context.get());
    const bool svd_varies = operation.name.starts_with("svd") || (!gpu && path.find("svd:") != std::string::npos) ||
                            path == "nearest_rotation:lanes";
    const bool exact = !svd_varies && !operation.name.ends_with("ragged") && !path.ends_with("solve:lapack") &&
                       path != "lu_solve:vectors" && path.find("reflect:") == std::string::npos;
    EXPECT_TRUE(exact ? allocator.peak == announced : allocator.peak <= announced)
        << allocator.peak << " bytes taken and " << announced << " announced by " << path;

    const int requests = allocator.requests;
    if (requests == 0) return;
    for (int k = 0; k < requests; ++k) {
      allocator.failing_request = allocator.requests + k;
      EXPECT_REFUSED(problem.run(), SHOAL_OUT_OF_MEMORY, "scratch");
      EXPECT_EQ(allocator.held, 0U) << "after request " << k;
    }
    problem.fill_outputs(0xff);
    EXPECT_TRUE(repeated(problem.solve(), expected, c.dtype));
  });
}

TEST_P(Scratch, ObeysASmallCap) {
  for_each_case([&](const Case& c, Problem& problem) {
    set_cap(1 << 30);
    const std::size_t unlimited = query(c, c.count);
    if (unlimited == 0) return;
    const Results expected = problem.solve();
    for (const std::size_t cap : {unlimited / 2, std::size_t{0}}) {
      set_cap(cap);
      const std::size_t one_matrix = need_of_one_matrix(c);
      const WatchedAllocator allocator(context);
      problem.fill_outputs(0xff);
      EXPECT_TRUE(similar(problem.solve(), expected, c.dtype));
      // An operation that calls another takes its chunk before it knows what the other needs for one matrix.
      const bool tight = cap < 2 * one_matrix;
      EXPECT_LE(allocator.peak, tight ? cap + one_matrix : cap) << cap << " by " << shoal_testing_path(context.get());
    }
  });
}

TEST_P(Scratch, StopsGrowingWithTheBatch) {
  constexpr std::size_t kCap = 1 << 20;
  constexpr std::int64_t kCount = 300'000;
  set_cap(kCap);
  for (const int n : {3, 12}) {
    const Case c = {SHOAL_FLOAT64, {n + 1, n}};
    const std::size_t bytes = query(c, kCount), tenfold = query(c, 10 * kCount);
    EXPECT_LE(tenfold, kCap) << n;
    // Chunks are made equal, so their length varies a little with the batch.
    EXPECT_NEAR(double(tenfold), double(bytes), 0.05 * double(bytes)) << n;
  }
}

SHOAL_INSTANTIATE(Scratch, on_every_device());

}  // namespace
}  // namespace shoal::test
