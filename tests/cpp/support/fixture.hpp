// Runs a test for every row of an operation's table of methods, in every type and instruction set.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "shoal/testing.h"
#include "support/array.hpp"
#include "support/families.hpp"

namespace shoal::test {

struct Config {
  bool gpu;
  std::string operation, method;  // both empty to let the tables choose
  int isa;
  shoal_dtype dtype;
};

// Such as cpu_lanes_avx2_float32 or gpu_team_complex128, for --gtest_filter.
std::string name_of(const Config& config);
inline void PrintTo(const Config& config, std::ostream* out) { *out << name_of(config); }

// The rows of all tables for a device, as "operation:method". None for a GPU if there is no GPU.
std::vector<std::string> rows_of(bool gpu);
// Each row of the operation's table, and those with "lanes" in their names in each instruction set that this machine
// has.
std::vector<Config> every_method(const std::string& operation);
// The CPU, and the GPU if there is one, each choosing its own methods.
std::vector<Config> automatic_configs();

bool gpu_is_emulated();
bool same_bits(const Mat& a, const Mat& b);
// Whether the latest call ran `row`, such as "cholesky:team"; and whether it ran LAPACK, BLAS, cuBLAS or cuSOLVER.
bool ran(const Context& context, const std::string& row);
bool ran_a_vendor(const Context& context);

using Dimensions = std::pair<int, int>;

// Forces the config's method in every table that has one of that name. A test fails unless the operation's own row ran
// in it, or it is skipped.
class Fixture : public testing::TestWithParam<Config> {
 protected:
  Fixture();
  void TearDown() override;

  // Calls the operation on descriptions without data, for a scratch query. What the two lengths mean is the suite's.
  virtual shoal_status dry_run(int rows, int cols);
  static shoal_batch described(shoal_dtype type, int rows, int cols = 1) {
    return {nullptr, type, 0, rows, cols, cols, 1};
  }

  // Whether the latest call ran the forced method, if there is one.
  bool ran_as_forced() const;
  // Those of the shapes, or of the orders of square ones, that the forced method serves.
  std::vector<Dimensions> served(std::initializer_list<Dimensions> shapes);
  std::vector<int> served_orders(std::initializer_list<int> orders);
  // For SetUp, with an order that the forced method serves on any card that has the shared memory for it.
  void skip_unless_it_serves(int order);

  // Lets k go from 1 to `most`, and returns shape(k) on both sides of every step at which the forced method starts or
  // stops to fit, or other kernels take over within it. It returns the first and the last shape too, if they are
  // served.
  std::vector<Dimensions> at_bounds(int most, const std::function<Dimensions(int)>& shape);
  std::vector<int> orders_at_bounds(int most);

  const bool gpu = GetParam().gpu, emulated = gpu && gpu_is_emulated();
  const std::string method = GetParam().method;
  const shoal_dtype dtype = GetParam().dtype;
  Context context;

 private:
  // 0 if the forced method does not serve the shape.
  std::uint64_t kernels_for(Dimensions shape);
};

}  // namespace shoal::test

#define SHOAL_INSTANTIATE(Suite, configs) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(configs), [](const auto& test) { return name_of(test.param); })

#define ASSERT_OK(call) ASSERT_EQ(call, SHOAL_OK) << shoal_last_error()

// The call fails with `status`, and its message holds `text`.
#define EXPECT_REFUSED(call, status, text) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, (call) == (status) ? shoal_last_error() : "another status")
