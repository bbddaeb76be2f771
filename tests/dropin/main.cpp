// Usage: PROGRAM record|compare FILE [GoogleTest's options]
#include <dlfcn.h>

#include <deque>
#include <fstream>
#include <iomanip>
#include <map>

#include "program.hpp"

namespace shoal::test {
namespace {

constexpr double kPadding = -77;

// By test, in the order of the calls.
std::map<std::string, std::deque<Scalar>> recorded;

std::deque<Scalar>& record_of_this_test() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return recorded[std::string(test.test_suite_name()) + "." + test.name()];
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

}  // namespace

bool uses_dropin() {
  Dl_info found = {};
  dladdr(dlsym(RTLD_DEFAULT, "cusolverDnCreateSyevjInfo"), &found);
  return std::string_view(found.dli_fname).find("libshoal_cusolver") != std::string_view::npos;
}

void expect_as_recorded(const Mat& values, double tolerance) {
  std::deque<Scalar>& record = record_of_this_test();
  const int count = values.rows() * values.cols();
  const auto value = [&](int k) { return values(k / values.cols(), k % values.cols()); };
  if (!uses_dropin()) {
    for (int k = 0; k < count; ++k) record.push_back(value(k));
    return;
  }
  ASSERT_GE(std::ssize(record), count) << "cuSOLVER's run recorded less";
  for (int k = 0; k < count; ++k, record.pop_front())
    EXPECT_LE(std::abs(value(k) - record.front()), tolerance)
        << "entry " << k << ": " << value(k) << " against cuSOLVER's " << record.front();
}

void expect_as_recorded(const std::vector<int>& codes) {
  expect_as_recorded(Mat(int(codes.size()), 1, [&](int k, int) { return codes[k]; }), 0);
}

Mats with_leading_dimension(const Mats& matrices, int ld) {
  return several(int(matrices.size()), [&](int k) {
    const Mat& a = matrices[k];
    return Mat(ld, a.cols(), [&](int i, int j) { return i < a.rows() ? a(i, j) : kPadding; });
  });
}

Mats without_padding(const Mats& matrices, int rows) {
  return several(int(matrices.size()), [&](int k) {
    const Mat& a = matrices[k];
    for (int i = rows; i < a.rows(); ++i)
      for (int j = 0; j < a.cols(); ++j) EXPECT_EQ(a(i, j), kPadding);
    return block(a, 0, 0, rows, a.cols());
  });
}

Program::Program() : stream(new_stream()), context(Context::gpu(0, stream)) {
  EXPECT_SUCCESS(cusolverDnCreate(&handle));
  EXPECT_SUCCESS(cusolverDnSetStream(handle, stream));
  EXPECT_SUCCESS(cusolverDnCreateSyevjInfo(&syevj_params));
  EXPECT_SUCCESS(cusolverDnCreateGesvdjInfo(&gesvdj_params));
  EXPECT_SUCCESS(cusolverDnCreateParams(&params));
}

Program::~Program() {
  EXPECT_SUCCESS(cusolverDnDestroyParams(params));
  EXPECT_SUCCESS(cusolverDnDestroyGesvdjInfo(gesvdj_params));
  EXPECT_SUCCESS(cusolverDnDestroySyevjInfo(syevj_params));
  EXPECT_SUCCESS(cusolverDnDestroy(handle));
  EXPECT_SUCCESS(cudaStreamDestroy(stream));
}

void Program::run_as_graph(const std::function<void()>& call) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  std::size_t nodes = 0;
  EXPECT_SUCCESS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  call();
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_SUCCESS(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_GT(nodes, 0U);
  EXPECT_SUCCESS(cudaGraphInstantiate(&runnable, graph));
  EXPECT_SUCCESS(cudaGraphLaunch(runnable, stream));
  EXPECT_SUCCESS(cudaStreamSynchronize(stream));
  EXPECT_SUCCESS(cudaGraphExecDestroy(runnable));
  EXPECT_SUCCESS(cudaGraphDestroy(graph));
}

}  // namespace shoal::test

int main(int argc, char** argv) {
  using namespace shoal::test;
  testing::InitGoogleTest(&argc, argv);
  if (argc != 3 || std::string_view(argv[1]) != (uses_dropin() ? "compare" : "record")) {
    std::cerr << "Give `record FILE` with cuSOLVER, and `compare FILE` with the drop-in. This program runs with "
              << (uses_dropin() ? "the drop-in.\n" : "cuSOLVER.\n");
    return 2;
  }
  constexpr int kSkipped = 77;
  if (shoal_gpu_count() == 0) return kSkipped;
  if (uses_dropin()) {
    std::ifstream file(argv[2]);
    std::string test;
    for (Scalar value; file >> test >> value;) recorded[test].push_back(value);
    return RUN_ALL_TESTS();
  }
  const int failed = RUN_ALL_TESTS();
  std::ofstream file(argv[2]);
  for (const auto& [test, values] : recorded)
    for (const Scalar& value : values) file << test << ' ' << std::setprecision(17) << value << '\n';
  return failed;
}
