// What a BLAS sees of Shoal's threads. The libraries here are stand-ins that only take notes.
#include <gtest/gtest.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "shoal/cholesky.hpp"
#include "shoal/testing.h"

namespace shoal::test {
namespace {

constexpr int kGivenThreads = 6, kMostCallers = 26;

std::atomic<int> openblas_threads;
thread_local int mkl_threads = 0;
std::function<void()> in_routine;

using Library = std::map<std::string_view, void*>;

template <class Lambda>
void* symbol(Lambda function) {
  return reinterpret_cast<void*>(+function);
}

Library openblas() {
  return {{"openblas_get_num_threads", symbol([] { return openblas_threads.load(); })},
          {"openblas_set_num_threads", symbol([](int threads) { openblas_threads = threads; })},
          {"openblas_get_parallel", symbol([] { return 1; })},
          {"openblas_get_config", symbol([] { return +"OpenBLAS 0.3.21 NO_AFFINITY Haswell MAX_THREADS=26"; })}};
}

Library mkl() {
  return {{"MKL_Set_Num_Threads_Local", symbol([](int threads) { return std::exchange(mkl_threads, threads); })}};
}

// Factors identities, which are their own factors, through LAPACK.
void factor(Library library, int count, int threads) {
  constexpr int kOrder = 300;
  const auto lookup = [](const char* name, void* user) {
    if (!std::string_view(name).ends_with("potrf")) return (*static_cast<Library*>(user))[name];
    return symbol([](const char*, const int*, void*, const int*, int* info, std::size_t) { *info = 0, in_routine(); });
  };
  Context context = Context::cpu(threads);
  context.set_lapack(lookup, &library);
  check(shoal_testing_force(context.get(), "lapack"));
  std::vector<float> a(std::size_t{kOrder} * kOrder * count);
  for (std::size_t row = 0; row < a.size() / kOrder; ++row) a[row * kOrder + row % kOrder] = 1;
  std::vector<std::int32_t> info(count);
  const auto batch = matrices(a.data(), count, kOrder, kOrder);
  cholesky(context, batch, batch, info.data());
}

class BlasThreads : public testing::Test {
 protected:
  BlasThreads() { openblas_threads = kGivenThreads, mkl_threads = 0; }

  // The values that `setting` has inside the routine.
  static std::set<int> seen(const Library& library, int count, int threads, const std::function<int()>& setting) {
    std::set<int> values;
    std::mutex mutex;
    in_routine = [&] {
      const std::scoped_lock lock(mutex);
      values.insert(setting());
    };
    factor(library, count, threads);
    return values;
  }
};

TEST_F(BlasThreads, OpenBlasHasOneAcrossABatchAndItsOwnForOneMatrix) {
  const auto setting = [] { return openblas_threads.load(); };
  EXPECT_EQ(seen(openblas(), 3, 2, setting), std::set{1});
  EXPECT_EQ(seen(openblas(), 1, 1, setting), std::set{1});
  EXPECT_EQ(seen(openblas(), 1, 2, setting), std::set{kGivenThreads});
  EXPECT_EQ(openblas_threads, kGivenThreads);
}

TEST_F(BlasThreads, MklHasOneAcrossABatchAndItsOwnForOneMatrix) {
  mkl_threads = kGivenThreads;
  const auto setting = [] { return mkl_threads; };
  EXPECT_EQ(seen(mkl(), 3, 2, setting), std::set{1});
  EXPECT_EQ(seen(mkl(), 1, 1, setting), std::set{1});
  EXPECT_EQ(seen(mkl(), 1, 2, setting), std::set{kGivenThreads});
  EXPECT_EQ(mkl_threads, kGivenThreads);
}

TEST_F(BlasThreads, AnOpenMpBuildFollowsTheContext) {
  const int before = omp_get_max_threads();
  EXPECT_EQ(seen({}, 3, 1, omp_get_max_threads), std::set{1});
  EXPECT_EQ(seen({}, 1, 5, omp_get_max_threads), std::set{5});
  EXPECT_EQ(omp_get_max_threads(), before);
}

TEST_F(BlasThreads, ACountThatTheProgramSetsMeanwhileStays) {
  in_routine = [] { openblas_threads = 3; };
  factor(openblas(), 2, 1);
  EXPECT_EQ(openblas_threads, 3);
}

TEST_F(BlasThreads, AChildForkedDuringACallGetsTheCountBack) {
  const auto in_a_child = [] {
    const pid_t child = fork();
    if (child == 0) _exit(openblas_threads);
    int status = 0;
    return waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : -1;
  };
  EXPECT_EQ(seen(openblas(), 1, 1, in_a_child), std::set{kGivenThreads});
}

TEST_F(BlasThreads, AllContextsTogetherKeepWithinOpenBlasBuffers) {
  std::atomic<int> inside = 0;
  std::set<int> crowds;
  std::mutex mutex;
  in_routine = [&] {
    const int crowd = ++inside;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    --inside;
    const std::scoped_lock lock(mutex);
    crowds.insert(crowd);
  };
  {
    std::jthread callers[kMostCallers + 10];
    for (std::jthread& caller : callers) caller = std::jthread(factor, openblas(), 1, 1);
  }
  ASSERT_FALSE(crowds.empty());
  EXPECT_LE(*crowds.rbegin(), kMostCallers);
  EXPECT_GT(*crowds.rbegin(), 1);
  EXPECT_EQ(openblas_threads, kGivenThreads);
}

}  // namespace
}  // namespace shoal::test
