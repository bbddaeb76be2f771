#include "cpu.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <fstream>

namespace shoal::bench {
namespace {

clockid_t timer = CLOCK_THREAD_CPUTIME_ID;  // leaves out the time that other programs take from a single thread

double fastest_of_five(const Action& action) {
  double best = INFINITY;
  for (int k = 0; k < 5; ++k) best = std::min(best, seconds_of(action));
  return best;
}

}  // namespace

const bool kOnGpu = false;

Context make_context(int threads) {
  if (threads != 1) timer = CLOCK_MONOTONIC;
  reinterpret_cast<void (*)(int)>(openblas("openblas_set_num_threads"))(1);
  Context context = Context::cpu(threads);
  context.set_lapack(openblas, nullptr);
  return context;
}

std::string describe_machine() {
  std::ifstream file("/proc/cpuinfo");
  std::string line;
  while (std::getline(file, line) && !line.starts_with("model name")) {
  }
  return line.substr(std::min(line.find(':') + 2, line.size())) + ", " + shoal_cpu_instruction_set() + ", " +
         reinterpret_cast<const char* (*)()>(openblas("openblas_get_config"))();
}

double seconds_of(const Action& action) {
  timespec start = {}, stop = {};
  clock_gettime(timer, &start);
  action();
  clock_gettime(timer, &stop);
  return double(stop.tv_sec - start.tv_sec) + 1e-9 * double(stop.tv_nsec - start.tv_nsec);
}

double peak_flops(shoal_dtype real_type) {
  static const double of_doubles = [] {
    const int n = 384;
    const double one = 1;
    std::vector<double> a(std::size_t{n} * n, 0.5), c(a);
    const Lapack gemm(SHOAL_FLOAT64, "gemm");
    return 2.0 * n * n * n /
           fastest_of_five([&] { gemm("N", "N", &n, &n, &n, &one, a.data(), &n, a.data(), &n, &one, c.data(), &n); });
  }();
  return real_type == SHOAL_FLOAT32 ? 2 * of_doubles : of_doubles;
}

double copy_bytes_per_second() {
  static std::vector<char> from(4 << 20, 1), to(from);
  static const double rate =
      2.0 * double(from.size()) / fastest_of_five([] { std::memcpy(to.data(), from.data(), from.size()); });
  return rate;
}

}  // namespace shoal::bench
