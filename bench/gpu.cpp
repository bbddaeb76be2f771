#include "gpu.hpp"

#include <algorithm>

namespace shoal::bench {
namespace {

int attribute(cudaDeviceAttr which) {
  int value = 0;
  must(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

template <class Handle, class Status>
Handle created(Status (*create)(Handle*)) {
  Handle handle = nullptr;
  must(create(&handle));
  return handle;
}

}  // namespace

const bool kOnGpu = true;

cusolverDnHandle_t cusolver() {
  static const auto handle = created(cusolverDnCreate);
  return handle;
}

cublasHandle_t cublas() {
  static const auto handle = created(cublasCreate);
  return handle;
}

Context make_context(int /*threads*/) { return Context::gpu(); }

std::string describe_machine() {
  cudaDeviceProp properties = {};
  int version = 0;
  must(cudaGetDeviceProperties(&properties, 0)), must(cusolverGetVersion(&version));
  return std::string(properties.name) + ", cuSOLVER " + std::to_string(version / 1000) + "." +
         std::to_string(version / 100 % 10) + "." + std::to_string(version % 100);
}

void time_compact_peer(const std::string& /*operation*/, Run& /*run*/) {}

double seconds_of(const Action& action) {
  static const auto start = created<cudaEvent_t>(cudaEventCreate), stop = created<cudaEvent_t>(cudaEventCreate);
  float milliseconds = 0;
  must(cudaEventRecord(start));
  action();
  must(cudaEventRecord(stop)), must(cudaEventSynchronize(stop)), must(cudaEventElapsedTime(&milliseconds, start, stop));
  return milliseconds / 1e3;
}

double peak_flops(shoal_dtype real_type) {
  static const double of_floats =
      2e3 * 128 * attribute(cudaDevAttrMultiProcessorCount) * attribute(cudaDevAttrClockRate);
  static const double of_doubles = of_floats / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
  return real_type == SHOAL_FLOAT32 ? of_floats : of_doubles;
}

double copy_bytes_per_second() {
  static const double rate = [] {
    constexpr std::size_t kBytes = 1 << 29;
    char* memory = nullptr;
    must(cudaMalloc(reinterpret_cast<void**>(&memory), 2 * kBytes));
    double best = INFINITY;
    for (int k = 0; k < 5; ++k)
      best = std::min(
          best, seconds_of([&] { must(cudaMemcpyAsync(memory, memory + kBytes, kBytes, cudaMemcpyDeviceToDevice)); }));
    must(cudaFree(memory));
    return 2 * kBytes / best;
  }();
  return rate;
}

}  // namespace shoal::bench
