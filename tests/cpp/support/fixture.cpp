#include "support/fixture.hpp"

#include <cstring>

namespace shoal::test {
namespace {

constexpr const char* kWays[] = {"auto", "lane", "team", "block", "provider"};

void add_types(std::vector<Config>& configs, bool gpu, int way, int isa) {
  if (gpu && shoal_gpu_count() == 0) return;
  for (shoal_dtype dtype = SHOAL_FLOAT32; dtype <= SHOAL_COMPLEX128; ++dtype) configs.push_back({gpu, way, isa, dtype});
}

}  // namespace

std::string name_of(const Config& config) {
  constexpr const char* kSets[] = {"", "scalar_", "baseline_", "avx2_", "avx512_"};
  constexpr const char* kTypes[] = {"", "float32", "float64", "complex64", "complex128"};
  return std::string(config.gpu ? "gpu_" : "cpu_") + kWays[config.way] + "_" + kSets[config.isa] + kTypes[config.dtype];
}

std::vector<Config> all_configs(std::initializer_list<int> gpu_ways) {
  std::vector<Config> configs;
  for (int isa = SHOAL_ISA_SCALAR; isa <= SHOAL_ISA_AVX512; ++isa)
    if (shoal_testing_force(Context::cpu().get(), SHOAL_WAY_LANE, isa) == SHOAL_OK)
      add_types(configs, false, SHOAL_WAY_LANE, isa);
  add_types(configs, false, SHOAL_WAY_PROVIDER, SHOAL_ISA_AUTO);
  for (const int way : gpu_ways)
    if (way != SHOAL_WAY_PROVIDER || !gpu_is_emulated()) add_types(configs, true, way, SHOAL_ISA_AUTO);
  return configs;
}

std::vector<Config> automatic_configs() {
  std::vector<Config> configs;
  for (const bool gpu : {false, true}) add_types(configs, gpu, SHOAL_WAY_AUTO, SHOAL_ISA_AUTO);
  return configs;
}

bool gpu_is_emulated() { return std::strcmp(shoal_gpu_backend(), "emulated") == 0; }

bool same_bits(const Mat& a, const Mat& b) {
  const std::size_t bytes = sizeof(Scalar) * a.rows() * a.cols();
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are the point
  return a.rows() == b.rows() && a.cols() == b.cols() && (bytes == 0 || std::memcmp(&a(0), &b(0), bytes) == 0);
}

Fixture::Fixture() : context(gpu ? Context::gpu() : Context::cpu()) {
  check(shoal_testing_force(context.get(), way, GetParam().isa));
}

bool Fixture::ran_as_forced(const char* operation) const {
  const std::string path = std::string(" ") + shoal_testing_path(context.get());
  return way == SHOAL_WAY_AUTO || path.find(std::string(" ") + operation + ":" + kWays[way]) != std::string::npos;
}

}  // namespace shoal::test
