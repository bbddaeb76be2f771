// Calls as a CUDA program makes them: on its own streams, in its graphs, and beside its current device.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "support/every_operation.hpp"

#define ASSERT_CUDA(call) ASSERT_STREQ(cudaGetErrorName(call), "cudaSuccess")

namespace shoal::test {
namespace {

// It does not wait for the default stream, so work that strays there is not ordered with it.
class Stream {
 public:
  Stream() { cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(handle_); }
  operator cudaStream_t() const { return handle_; }

 private:
  cudaStream_t handle_ = nullptr;
};

class Streams : public EveryOperation {
 protected:
  Streams() { check(shoal_context_set_stream(context.get(), stream)); }
  Stream stream;
};

TEST_P(Streams, AGraphReplaysOnNewData) {
  for_each_case([&](const Case& c, Problem& problem) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    ASSERT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const shoal_status status = problem.run();
    ASSERT_CUDA(cudaStreamEndCapture(stream, &graph));
    ASSERT_OK(status);
    ASSERT_CUDA(cudaGraphInstantiate(&runnable, graph));
    for (const int seed : {100, 200}) {
      problem.set_inputs({seed, seed + 1, seed + 2});
      problem.fill_outputs(0xff);
      ASSERT_CUDA(cudaGraphLaunch(runnable, stream));
      const Results replayed = problem.results(), direct = problem.solve();
      EXPECT_TRUE(all_succeeded(replayed));
      // A capture keeps away from cuSOLVER, which may complete a basis with other columns.
      if (operation.name == "svd_full" && std::string_view(c.methods) == "cusolver") continue;
      EXPECT_TRUE(repeated(replayed, direct, c.dtype));
    }
    ASSERT_CUDA(cudaGraphExecDestroy(runnable));
    ASSERT_CUDA(cudaGraphDestroy(graph));
  });
}

TEST_P(Streams, OneContextServesSeveralAtOnce) {
  const Case c = {SHOAL_FLOAT64, {40, 36}, 200};
  const Results expected = problem_for(c).solve();
  const Stream streams[3];
  Problem problems[] = {problem_for(c), problem_for(c), problem_for(c)};
  for (int k = 0; k < 9; ++k) {
    check(shoal_context_set_stream(context.get(), streams[k % 3]));
    ASSERT_OK(problems[k % 3].run());
  }
  ASSERT_CUDA(cudaDeviceSynchronize());
  check(shoal_context_set_stream(context.get(), stream));
  for (const Problem& problem : problems) EXPECT_TRUE(repeated(problem.results(), expected, c.dtype));
}

TEST_P(Streams, ACallReturnsWhileItsStreamIsHeld) {
  for_each_case([&](const Case&, Problem& problem) {
    ASSERT_OK(problem.run());  // loading a kernel for the first time may wait
    if (ran_a_vendor(context)) return;
    std::atomic<bool> held = true;
    const auto hold = [](void* flag) {
      auto& still = *static_cast<std::atomic<bool>*>(flag);
      for (int k = 0; k < 20'000 && still; ++k) std::this_thread::sleep_for(std::chrono::microseconds(100));
      still = false;
    };
    ASSERT_CUDA(cudaLaunchHostFunc(stream, hold, &held));
    EXPECT_EQ(problem.run(), SHOAL_OK);
    EXPECT_TRUE(held.exchange(false)) << "the call waited";
    ASSERT_CUDA(cudaStreamSynchronize(stream));
  });
}

TEST_P(Streams, TheCurrentDeviceStays) {
  Problem problem = problem_for({SHOAL_FLOAT32, {9, 9}, 3});
  const int last = shoal_gpu_count() - 1;
  int current = -1;
  ASSERT_CUDA(cudaSetDevice(last));
  ASSERT_OK(problem.run());
  ASSERT_CUDA(cudaGetDevice(&current));
  EXPECT_EQ(current, last);
  ASSERT_CUDA(cudaSetDevice(0));
}

TEST_P(Streams, HostMemoryIsRefused) {
  Problem problem = problem_for({SHOAL_FLOAT32, {3, 3}, 1});
  float on_host[9] = {};
  problem.arguments[0].data = on_host;
  EXPECT_REFUSED(problem.run(), SHOAL_INVALID_VALUE, "memory of the host");
}

SHOAL_INSTANTIATE(Streams, on_gpu());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Streams);

}  // namespace
}  // namespace shoal::test
