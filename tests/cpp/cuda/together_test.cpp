// Blocks that wait for each other must never hang the card: not beside other work, in a graph, or on a part of the
// card.
#include <cuda_runtime.h>

#include <chrono>
#include <thread>

#include "driver.hpp"
#include "support/fixture.hpp"
#include "support/large_eigenproblems.hpp"

#define ASSERT_CUDA(call) ASSERT_STREQ(cudaGetErrorName(call), "cudaSuccess")

namespace shoal::test {
namespace {

// A context with a stream of its own, and a problem.
struct Caller {
  Caller(shoal_dtype dtype, const Mats& a, const std::string& method, int priority = 0)
      : context(Context::gpu()), problem(context, dtype, a) {
    cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority);
    check(shoal_context_set_stream(context.get(), stream));
    check(shoal_testing_force(context.get(), method.c_str()));
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { cudaStreamDestroy(stream); }

  void run() { check(problem.run(context)); }
  cudaError_t finish() const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (cudaStreamQuery(stream) == cudaErrorNotReady && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return cudaStreamQuery(stream);
  }

  Context context;
  LargeEigenproblem problem;
  cudaStream_t stream = nullptr;
};

class Together : public Fixture {
 protected:
  // It takes a block on nearly every multiprocessor of an H200.
  const Mats a = {random_hermitian(1000, dtype, 0)};

  void expect_solved(const Caller& caller, const char* otherwise = "") {
    ASSERT_CUDA(caller.finish());
    EXPECT_TRUE(ran(caller.context, "eigh:" + method) || ran(caller.context, otherwise));
    EXPECT_LT(probed_ratio(a[0], caller.problem.w.get()[0], caller.problem.v.get()[0], dtype), kLimit);
  }
  void TearDown() override {}
};

TEST_P(Together, BesideOtherStreams) {
  Caller first(dtype, a, method), second(dtype, a, method), urgent(dtype, a, method, -1);
  Caller busy(dtype, Mats(200, block(a[0], 0, 0, 150, 150)), "block");
  first.run();
  expect_solved(first);
  const Bytes expected = first.problem.v.bytes();
  {
    std::vector<std::jthread> threads;
    for (Caller* caller : {&first, &second, &urgent, &busy}) {
      threads.emplace_back([caller] {
        for (int k = 0; k < 4; ++k) caller->run();
      });
    }
  }
  ASSERT_CUDA(busy.finish());
  for (const Caller* caller : {&first, &second, &urgent}) {
    ASSERT_CUDA(caller->finish());
    EXPECT_TRUE(caller->problem.v.bytes() == expected);
  }
}

TEST_P(Together, InGraphsThatRunAtOnce) {
  Caller callers[] = {{dtype, a, method}, {dtype, a, method}};
  cudaGraphExec_t runnable[2] = {};
  for (int k = 0; k < 2; ++k) {
    cudaGraph_t graph = nullptr;
    ASSERT_CUDA(cudaStreamBeginCapture(callers[k].stream, cudaStreamCaptureModeGlobal));
    callers[k].run();
    ASSERT_CUDA(cudaStreamEndCapture(callers[k].stream, &graph));
    ASSERT_CUDA(cudaGraphInstantiate(&runnable[k], graph));
    ASSERT_CUDA(cudaGraphDestroy(graph));
  }
  for (int k = 0; k < 6; ++k) ASSERT_CUDA(cudaGraphLaunch(runnable[k % 2], callers[k % 2].stream));
  for (int k = 0; k < 2; ++k) {
    expect_solved(callers[k]);
    ASSERT_CUDA(cudaGraphExecDestroy(runnable[k]));
  }
}

#if CUDA_VERSION >= 12040
// A green context has only some of the multiprocessors that the card reports.
TEST_P(Together, OnAPartOfTheCard) {
  CUdevResource whole = {}, part = {};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext narrow = nullptr;
  unsigned parts = 1;
  ASSERT_CUDA(cudaSetDevice(0));
  EXPECT_DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
  EXPECT_DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr, 0, 16);
  EXPECT_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  EXPECT_DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  EXPECT_DRIVER(cuCtxFromGreenCtx, &narrow, green);
  CUcontext before = current_cuda_context();
  EXPECT_DRIVER(cuCtxSetCurrent, narrow);
  {
    Caller caller(dtype, a, method);
    caller.run();
    expect_solved(caller, "eigh:panels");
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    ASSERT_CUDA(cudaStreamBeginCapture(caller.stream, cudaStreamCaptureModeGlobal));
    caller.run();
    ASSERT_CUDA(cudaStreamEndCapture(caller.stream, &graph));
    ASSERT_CUDA(cudaGraphInstantiate(&runnable, graph));
    ASSERT_CUDA(cudaGraphLaunch(runnable, caller.stream));
    expect_solved(caller, "eigh:panels");
    ASSERT_CUDA(cudaGraphExecDestroy(runnable));
    ASSERT_CUDA(cudaGraphDestroy(graph));
  }
  EXPECT_DRIVER(cuCtxSetCurrent, before);
  EXPECT_DRIVER(cuGreenCtxDestroy, green);
}
#endif

std::vector<Config> waiting_methods() {
  std::vector<Config> configs = every_method("eigh");
  std::erase_if(configs, [](const Config& c) {
    return c.dtype != SHOAL_FLOAT64 || (c.method != "spread" && c.method != "panels");
  });
  return configs;
}

SHOAL_INSTANTIATE(Together, waiting_methods());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Together);

}  // namespace
}  // namespace shoal::test
