// Shoal's own kernels ask the caller again and again within one large matrix.
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>
#include <thread>

#include "shoal/shoal.hpp"

namespace shoal::test {
namespace {

constexpr int kOrder = 160;
// More than any call below makes between its steps.
constexpr int kPolls = 6;

struct Buffers {
  std::vector<double> numbers = std::vector<double>(std::size_t{4} * kOrder * kOrder);
  std::vector<std::int32_t> indices = std::vector<std::int32_t>(kOrder);
  View<double> a = part(0), x = part(1), y = part(2), w = vectors(numbers.data() + 3L * kOrder * kOrder, 1, kOrder);
  View<std::int32_t> pivots = vectors(indices.data(), 1, kOrder);
  std::int32_t info = -1;

  Buffers() {
    std::minstd_rand random;
    for (int i = 0; i < kOrder; ++i)
      for (int j = 0; j < kOrder; ++j)
        numbers[i * kOrder + j] = i == j ? kOrder : std::generate_canonical<double, 30>(random);
  }
  View<double> part(long k) { return matrices(numbers.data() + k * kOrder * kOrder, 1, kOrder, kOrder); }
};

using Call = void (*)(Context&, Buffers&);

std::map<std::string, Call> calls() {
  return {
      {"cholesky", [](Context& c, Buffers& b) { cholesky(c, b.a, b.x, &b.info); }},
      {"lu_factor", [](Context& c, Buffers& b) { lu_factor(c, b.a, b.x, b.pivots, &b.info); }},
      {"ldl_factor", [](Context& c, Buffers& b) { ldl_factor(c, b.a, b.x, b.pivots, &b.info); }},
      {"solve_triangular", [](Context& c, Buffers& b) { solve_triangular(c, b.a, b.y, b.x, &b.info); }},
      {"qr", [](Context& c, Buffers& b) { qr(c, b.a, b.x, b.y, &b.info); }},
      {"eigh", [](Context& c, Buffers& b) { eigh(c, b.a, b.w, b.x, &b.info); }},
      {"eigh_jacobi", [](Context& c, Buffers& b) { eigvalsh(c, b.a, b.w, &b.info, {.method = Method::jacobi}); }},
      {"svd", [](Context& c, Buffers& b) { svdvals(c, b.a, b.w, &b.info); }},
      {"svd_jacobi", [](Context& c, Buffers& b) { svdvals(c, b.a, b.w, &b.info, {.method = Method::jacobi}); }},
  };
}

using Cancellation = testing::TestWithParam<std::pair<const std::string, Call>>;

TEST_P(Cancellation, ComesInsideOneMatrix) {
  Context context = Context::cpu();
  context.set_lapack([](const char*, void*) -> void* { return nullptr; }, nullptr);
  int polls = 0;
  // Each poll outlasts the time between polls, so the next chance is always taken.
  const auto poll = [](void* count) -> std::int32_t {
    std::this_thread::sleep_for(std::chrono::milliseconds(21));
    return ++*static_cast<int*>(count) == kPolls;
  };
  context.set_cancel(poll, &polls);
  Buffers buffers;
  try {
    GetParam().second(context, buffers);
    ADD_FAILURE() << "it ended after " << polls << " polls";
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), SHOAL_CANCELLED) << error.what();
  }
  EXPECT_EQ(polls, kPolls);

  context.set_cancel(nullptr, nullptr);
  GetParam().second(context, buffers);
  EXPECT_EQ(buffers.info, 0);
}

INSTANTIATE_TEST_SUITE_P(, Cancellation, testing::ValuesIn(calls()), [](const auto& test) { return test.param.first; });

}  // namespace
}  // namespace shoal::test
