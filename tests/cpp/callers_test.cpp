// The CPU code as a guest in its caller's process: threads, OpenMP, fork, cancellation and the floating-point mode.
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <thread>

#include "support/every_operation.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace shoal::test {
namespace {

// Enough work for several threads.
constexpr Case kBusy = {SHOAL_FLOAT32, {7, 6}, 1500};

class Callers : public EveryOperation {
 protected:
  Bytes solved_on(int threads) const {
    Context own = new_context();
    check(shoal_context_set_threads(own.get(), threads));
    Problem problem(own, operation, kBusy.dtype, kBusy.shape, emulated ? 5 : kBusy.count);
    check(problem.run());
    return problem.snapshot();
  }
};

TEST_P(Callers, ManyThreadsWithAContextEach) {
  const Bytes expected = solved_on(1);
  std::vector<Bytes> found(4);
  {
    std::vector<std::jthread> threads(found.size());
    for (int k = 0; k < int(found.size()); ++k) threads[k] = std::jthread([&, k] { found[k] = solved_on(1 + k % 2); });
  }
  for (const Bytes& bytes : found) EXPECT_TRUE(bytes == expected);
}

SHOAL_INSTANTIATE(Callers, on_every_device());

using CpuCallers = Callers;

TEST_P(CpuCallers, AnyNumberOfThreads) {
  const Bytes expected = solved_on(1);
  for (const int threads : {2, 3, 7}) EXPECT_TRUE(solved_on(threads) == expected) << threads << " threads";
}

TEST_P(CpuCallers, InsideAnOpenMpRegion) {
  const Bytes expected = solved_on(1);
  int wrong = 0;
#pragma omp parallel for num_threads(3) reduction(+ : wrong)
  for (int k = 0; k < 3; ++k) wrong += int(solved_on(2) != expected);
  EXPECT_EQ(wrong, 0);
}

// GNU OpenMP hangs in a child whose parent has had a team of threads.
TEST_P(CpuCallers, AfterFork) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the child's free() hangs if a thread that OpenMP ends holds the sanitizer's lock at the fork";
#endif
  const Bytes expected = solved_on(3);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(60);
    _exit(solved_on(3) == expected ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_P(CpuCallers, CancelsAndCarriesOn) {
  for_each_case([&](const Case& c, Problem& problem) {
    const Results expected = problem.solve();
    Context own = new_context();
    check(shoal_testing_force(own.get(), c.methods));
    const WatchedAllocator allocator(own);
    check(shoal_context_set_cancel(own.get(), [](void*) { return 1; }, nullptr));
    EXPECT_REFUSED(problem.run(own), SHOAL_CANCELLED, "cancelled");
    check(shoal_context_set_cancel(own.get(), nullptr, nullptr));
    problem.fill_outputs(0xff);
    ASSERT_OK(problem.run(own));
    EXPECT_TRUE(repeated(problem.results(), expected, c.dtype));
  });
}

TEST_P(CpuCallers, NeitherUsesNorChangesTheFloatingPointMode) {
  for_each_case([&](const Case& c, Problem& problem) {
    problem.set_inputs({0, Problem::kPoison, 1});
    Results expected = problem.solve();
    std::fenv_t usual = {};
    std::fegetenv(&usual);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    constexpr unsigned kFlushSubnormals = 0x8040, kTraps = _MM_MASK_INVALID | _MM_MASK_DIV_ZERO | _MM_MASK_OVERFLOW;
    const unsigned mode = (_mm_getcsr() | kFlushSubnormals) & ~(kTraps | _MM_EXCEPT_MASK);
    _mm_setcsr(mode);
#endif
    const shoal_status status = problem.run();
#ifdef __x86_64__
    EXPECT_EQ(_mm_getcsr() & ~_MM_EXCEPT_MASK, mode);
#endif
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetenv(&usual);
    ASSERT_OK(status);
    Results found = problem.results();
    for (int k = 1; k < c.count; k += 3) found[k].values.clear(), expected[k].values.clear();
    EXPECT_TRUE(repeated(found, expected, c.dtype));
  });
}

SHOAL_INSTANTIATE(CpuCallers, on_cpu());

}  // namespace
}  // namespace shoal::test
