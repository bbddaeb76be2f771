// Results stay right where LAPACK, cuSOLVER, a routine or a memory pool is missing, and where cuSOLVER refuses.
#include <cstdlib>
#include <string_view>

#include "support/every_operation.hpp"

namespace shoal::test {
namespace {

class Providers : public EveryOperation {
 protected:
  // Asks for the vendor, and compares with the CPU's own choice.
  void expect_right(const Case& c) {
    Context cpu = Context::cpu();
    check(shoal_testing_force(context.get(), vendors_methods(gpu)));
    const Results found = problem_for(c).solve();
    EXPECT_TRUE(all_succeeded(found));
    // The columns that complete a basis are any that do.
    if (operation.name != "svd_full") {
      EXPECT_TRUE(similar(found, Problem(cpu, operation, c.dtype, c.shape, c.count).solve(), c.dtype));
    }
  }
};

using WithoutLapack = Providers;

TEST_P(WithoutLapack, OwnKernelsServeLargeMatrices) {
  check(shoal_context_set_lapack(context.get(), [](const char*, void*) -> void* { return nullptr; }, nullptr));
  expect_right({SHOAL_FLOAT64, {150, 140}, 1});
  expect_right({SHOAL_COMPLEX128, {20, 30}, 3});
}

SHOAL_INSTANTIATE(WithoutLapack, on_cpu());

using Cusolver = Providers;

// CMake runs this again for each older or refusing stand-in, which it names in SHOAL_STAND_IN.
TEST_P(Cusolver, AnyRelease) {
  const char* named = std::getenv("SHOAL_STAND_IN");
  const std::string_view stand_in = named != nullptr ? named : "";
  for (const Case& c : {Case{SHOAL_FLOAT64, {7, 6}, 3}, Case{SHOAL_COMPLEX64, {4, 5}, 1}}) {
    expect_right(c);
    if (stand_in == "REFUSING") {
      EXPECT_FALSE(ran_a_vendor(context));
    } else if (operation.name == "eigh" || operation.name == "geqrf") {
      EXPECT_EQ(ran_a_vendor(context), stand_in != "WITHOUT_64_BITS" || operation.name == "geqrf");
    }
  }
}

SHOAL_INSTANTIATE(Cusolver, on_gpu());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Cusolver);

using GpuMemory = Providers;

// CMake runs this on an emulated card without memory pools, too.
TEST_P(GpuMemory, ServesCallsThatGrowAndShrinkAsAnAllocatorDoes) {
  Context watched = new_context();
  const WatchedAllocator allocator(watched);
  for (const Case& c :
       {Case{SHOAL_FLOAT32, {5, 4}, 2}, Case{SHOAL_COMPLEX64, {34, 33}, 1}, Case{SHOAL_FLOAT64, {9, 9}, 1}}) {
    const Results expected = Problem(watched, operation, c.dtype, c.shape, c.count).solve();
    EXPECT_TRUE(repeated(problem_for(c).solve(), expected, c.dtype));
  }
}

SHOAL_INSTANTIATE(GpuMemory, on_gpu());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(GpuMemory);

}  // namespace
}  // namespace shoal::test
