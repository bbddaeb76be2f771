// Runs a test on every device, way, instruction set and type.
#pragma once

#include <gtest/gtest.h>

#include "shoal/testing.h"
#include "support/array.hpp"
#include "support/families.hpp"

namespace shoal::test {

struct Config {
  bool gpu;
  int way, isa;
  shoal_dtype dtype;
};

// Such as cpu_lane_avx2_float32 or gpu_team_complex128, for --gtest_filter.
std::string name_of(const Config& config);
inline void PrintTo(const Config& config, std::ostream* out) { *out << name_of(config); }

// CPU lanes for each instruction set that this machine has, LAPACK, and each of `gpu_ways` if there is a GPU.
std::vector<Config> all_configs(std::initializer_list<int> gpu_ways);
// The CPU, and the GPU if there is one, each choosing its own way.
std::vector<Config> automatic_configs();

bool gpu_is_emulated();
bool same_bits(const Mat& a, const Mat& b);

class Fixture : public testing::TestWithParam<Config> {
 protected:
  Fixture();

  // Whether the latest call ran `operation` in the forced way. Where it cannot, another config covers the case.
  bool ran_as_forced(const char* operation) const;

  const bool gpu = GetParam().gpu;
  const int way = GetParam().way;
  const shoal_dtype dtype = GetParam().dtype;
  Context context;
};

}  // namespace shoal::test

#define SHOAL_INSTANTIATE(Suite, configs) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(configs), [](const auto& test) { return name_of(test.param); })

#define ASSERT_OK(call) ASSERT_EQ(call, SHOAL_OK) << shoal_last_error()

// The call fails with `status`, and its message holds `text`.
#define EXPECT_REFUSED(call, status, text) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, (call) == (status) ? shoal_last_error() : "another status")
