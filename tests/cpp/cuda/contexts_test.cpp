// A call leaves the thread's CUDA context as it found it, and opens no other.
#include <cmath>
#include <thread>

#include "driver.hpp"
#include "shoal/eigh.hpp"
#include "support/fixture.hpp"

namespace shoal::test {
namespace {

// Of the matrix of ones, whose largest eigenvalue is its order. The large order takes scratch memory and cuSOLVER.
void expect_right_eigenvalue(Context& context) {
  for (const int n : {3, 1100}) {
    const Array a(context, SHOAL_FLOAT64, Mats{Mat(n, n, [](int, int) { return 1.0; })});
    const Array w(context, SHOAL_FLOAT64, Mats{Mat(n, 1, [](int, int) { return 0.0; })});
    const Info info(context, 1);
    ASSERT_OK(shoal_eigh(context.get(), &a.description, &w.description, nullptr, info, nullptr));
    EXPECT_NEAR(w.get()[0](n - 1, 0).real(), n, 1e-9);
  }
}

class Contexts : public testing::Test {
 protected:
  void SetUp() override {
    if (shoal_gpu_count() == 0) GTEST_SKIP() << "needs a card";
    open_before = open_cards();
  }

  const int last_card = shoal_gpu_count() - 1;
  std::vector<int> open_before;
};

// First, while no primary context is open.
TEST_F(Contexts, TheCallersOwnServesTheCall) {
  const OwnContext own(0);
  {
    Context context = Context::gpu(0);
    expect_right_eigenvalue(context);
    EXPECT_EQ(current_cuda_context(), own.handle);
  }
  EXPECT_EQ(current_cuda_context(), own.handle);
  EXPECT_EQ(open_cards(), open_before);
}

TEST_F(Contexts, ACallOnTheCpuOpensNone) {
  std::thread([&] {
    const Context gpu = Context::gpu(last_card);
    Context cpu = Context::cpu();
    double a = 2, w = 0;
    std::int32_t info = -1;
    eigvalsh(cpu, matrices(&a, 1, 1, 1), vectors(&w, 1, 1), &info);
    EXPECT_EQ(w, 2);
    EXPECT_EQ(current_cuda_context(), nullptr);
  }).join();
  EXPECT_EQ(open_cards(), open_before);
}

TEST_F(Contexts, AThreadWithoutOneOpensOnlyTheCallsCard) {
  std::thread([&] {
    {
      Context context = Context::gpu(last_card);
      expect_right_eigenvalue(context);
    }
    EXPECT_EQ(current_cuda_context(), nullptr);
  }).join();
  if (open_before.empty() || open_before.back() != last_card) open_before.push_back(last_card);
  EXPECT_EQ(open_cards(), open_before);
}

TEST_F(Contexts, ThatOfAnotherCardIsPutBack) {
  if (last_card == 0) GTEST_SKIP() << "needs two cards";
  const OwnContext own(0);
  Context context = Context::gpu(last_card);
  expect_right_eigenvalue(context);
  EXPECT_EQ(current_cuda_context(), own.handle);
}

TEST_F(Contexts, OneOfShoalsOutlivesSeveralOfTheCallers) {
  Context context = Context::gpu(0);
  for (int round = 0; round < 2; ++round) {
    expect_right_eigenvalue(context);
    const OwnContext own(0);
    expect_right_eigenvalue(context);
    EXPECT_EQ(current_cuda_context(), own.handle);
  }
}

}  // namespace
}  // namespace shoal::test
