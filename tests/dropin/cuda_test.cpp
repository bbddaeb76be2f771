// Streams, graphs and contexts, which only a card has.
#include <cuda_runtime_api.h>

#include "cuda/driver.hpp"
#include "fixture.hpp"

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

namespace shoal::test {
namespace {

// A capture fails if the call waits for the host or uses another stream.
TEST(Cuda, EveryRoutineCanBeCapturedOnTheHandlesStream) {
  if (!serves_always()) GTEST_SKIP() << "the vendor's routines may wait";
  cudaStream_t stream = nullptr;
  EXPECT_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (const Routine& r : routines()) {
    const std::string name = r.name(SHOAL_COMPLEX128);
    if (find_function(Route::vendor, name) == find_function(Route::dropin, name)) continue;
    SCOPED_TRACE(name);
    Program program(stream);
    Trial t(program, r, SHOAL_COMPLEX128, {.m = 20, .n = 17, .nrhs = 2, .batch = 3});
    ASSERT_EQ(quiet_query(t, Route::dropin), 0);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    testing::internal::CaptureStderr();
    EXPECT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const int status = t.call(Route::dropin);
    const std::string log = testing::internal::GetCapturedStderr();
    EXPECT_EQ(status, 0) << log;
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    t.reset();  // undoes whatever ran at once
    EXPECT_CUDA(cudaGraphInstantiate(&runnable, graph));
    EXPECT_CUDA(cudaGraphLaunch(runnable, stream));
    for (int k = 0; k < t.shape.batch; ++k) expect_right(t.judge(k));
    EXPECT_CUDA(cudaGraphExecDestroy(runnable));
    EXPECT_CUDA(cudaGraphDestroy(graph));
  }
  EXPECT_CUDA(cudaStreamDestroy(stream));
}

TEST(Cuda, TheProgramsOwnContextStays) {
  const OwnContext own(0);
  Program program;
  for (const char* pattern : {"cusolverDn?potrfBatched", "cusolverDn?potrsBatched", "cublas?getriBatched"}) {
    Trial t(program, routine(pattern), SHOAL_FLOAT64, {.m = 40, .n = 40, .batch = 4});
    for (const Findings& findings : run(t, Route::dropin).findings) expect_right(findings);
    EXPECT_EQ(current_cuda_context(), own.handle);
  }
}

// Shoal hands a large matrix to cuSOLVER, whose handle it destroys along with the program's.
TEST(Cuda, ShoalsOwnCallsOfTheVendorDoNotComeBack) {
  if (!serves_always()) GTEST_SKIP() << "the vendor may serve these";
  Program program;
  program.capacity = std::size_t{1} << 30;
  for (const char* pattern : {"cusolverDnXpotrf", "cusolverDn?getrf", "cusolverDn?geqrf"}) {
    Trial t(program, routine(pattern), SHOAL_FLOAT32, {2100, 2100});
    ASSERT_EQ(t.query(Route::dropin), 0);
    const Outcome outcome = attempt(t, Route::dropin);
    EXPECT_EQ(outcome.log, "libshoal_cusolver: " + t.name + ": served by Shoal\n");
    EXPECT_EQ(outcome.info, std::vector<int>(1));
  }
}

}  // namespace
}  // namespace shoal::test
