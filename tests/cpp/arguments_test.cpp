// Misuse of the C ABI is refused with a message, and writes nothing. What only looks like misuse is served.
#include <cstring>
#include <random>

#include "support/every_operation.hpp"

namespace shoal::test {
namespace {

constexpr Case kSmall = {SHOAL_FLOAT64, {4, 3}, 3};
constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

struct Damage {
  const char* text;  // in the message
  void (*apply)(shoal_batch&);
  shoal_status status = SHOAL_INVALID_VALUE;
};

constexpr Damage kDamages[] = {
    {"null", [](shoal_batch& d) { d.data = nullptr; }},
    {"aligned", [](shoal_batch& d) { d.data = static_cast<char*>(d.data) + 1; }},
    {"got -1", [](shoal_batch& d) { d.rows = -1; }},
    {"-7", [](shoal_batch& d) { d.cols = -7; }},
    {"rows", [](shoal_batch& d) { d.rows += std::int64_t{1} << 32; }},
    {"negative", [](shoal_batch& d) { d.batch_shape[0] = -3; }},
    {"batch shape", [](shoal_batch& d) { d.batch_shape[0] = 2; }},
    {"batch axes", [](shoal_batch& d) { d.batch_rank = 9; }},
    {"batch axes", [](shoal_batch& d) { d.batch_rank = -1; }},
    {"overflows", [](shoal_batch& d) { d.batch_shape[0] = kMost; }},
    {"overflows", [](shoal_batch& d) { d.batch_strides[0] = kMost / 2; }},
    {"overflows", [](shoal_batch& d) { d.batch_strides[0] = -kMost - 1; }},
    {"got 6", [](shoal_batch& d) { d.dtype = 6; }, SHOAL_INVALID_TYPE},
    {"must be", [](shoal_batch& d) { d.dtype = SHOAL_FLOAT32; }, SHOAL_INVALID_TYPE},
};

class Arguments : public EveryOperation {
 protected:
  void expect_refused(shoal_status status, const char* text) {
    EXPECT_REFUSED(problem.run(), status, text);
    const std::string message = shoal_last_error();
    EXPECT_TRUE(operation.name.starts_with(message.substr(0, message.find(':')))) << message;
    EXPECT_TRUE(problem.snapshot() == before) << "written in spite of " << message;
    problem.arguments = valid;
  }
  Role role(std::size_t k) const { return operation.parameters[k].role; }

  Problem problem = problem_for(kSmall);
  const std::vector<shoal_batch> valid = problem.arguments;
  const Bytes before = problem.snapshot();
};

TEST_P(Arguments, DamagedDescriptions) {
  for (std::size_t k = 0; k < valid.size(); ++k) {
    if (role(k) == Role::absent) continue;
    SCOPED_TRACE(k);
    for (const Damage& damage : kDamages) {
      damage.apply(problem.arguments[k]);
      expect_refused(damage.status, damage.text);
    }
    if (k != 0) {  // the first argument sets the shapes of the others
      problem.arguments[k].rows += 1000;
      expect_refused(SHOAL_INVALID_VALUE, "");
    }
    if (operation.parameters[k].optional) continue;
    problem.arguments[k].dtype = 0;
    expect_refused(SHOAL_INVALID_VALUE, "null");
  }
  const std::vector<const shoal_batch*> nulls(valid.size());
  EXPECT_REFUSED(operation.call(nullptr, nulls.data(), problem.info, nullptr), SHOAL_INVALID_VALUE, "context");
  problem.info = nullptr;
  if (operation.can_fail()) return expect_refused(SHOAL_INVALID_VALUE, "info");
  ASSERT_OK(problem.run());
}

TEST_P(Arguments, OverlappingOutputs) {
  for (std::size_t k = 0; k < valid.size(); ++k) {
    if (role(k) != Role::output) continue;
    problem.arguments[k].batch_strides[0] = 0;
    expect_refused(SHOAL_INVALID_VALUE, "overlap");
    for (std::size_t other = 0; other < k; ++other) {
      if (role(other) == Role::absent) continue;
      problem.arguments[k].data = static_cast<char*>(valid[other].data) + 8;
      expect_refused(SHOAL_INVALID_VALUE, "overlap");
    }
  }
  problem.info = static_cast<std::int32_t*>(valid[0].data);
  expect_refused(SHOAL_INVALID_VALUE, "info must not overlap");
}

// The outputs of one matrix form a record, and the batch is an array of records.
TEST_P(Arguments, InterleavedOutputs) {
  constexpr int kFieldBytes = 256;
  const Results expected = problem.solve();
  const int record_bytes = kFieldBytes * int(valid.size());
  const Array records(context, SHOAL_INT32, kSmall.count, record_bytes / 4);
  for (std::size_t k = 0; k < valid.size(); ++k) {
    if (role(k) != Role::output) continue;
    problem.arguments[k].data = static_cast<char*>(records.description.data) + k * kFieldBytes;
    problem.arguments[k].batch_strides[0] = record_bytes / size_of(valid[k].dtype);
  }
  problem.fill_outputs(0xff);
  ASSERT_OK(problem.run());
  for (std::size_t k = 0; k < valid.size(); ++k) {
    if (role(k) != Role::output) continue;
    const std::int64_t bytes = valid[k].batch_strides[0] * size_of(valid[k].dtype);
    for (std::int64_t matrix = 0; matrix < kSmall.count; ++matrix)
      check(shoal_testing_copy(context.get(), static_cast<char*>(valid[k].data) + matrix * bytes,
                               static_cast<char*>(problem.arguments[k].data) + matrix * record_bytes, bytes));
  }
  EXPECT_TRUE(similar(problem.results(), expected, kSmall.dtype));
}

TEST_P(Arguments, OptionsOfOtherReleases) {
  Bytes options = operation.options;
  const auto resize = [&](std::size_t size) {
    options.resize(std::max(size, sizeof size));
    options.shrink_to_fit();
    std::memcpy(options.data(), &size, sizeof size);
    problem.options = options.data();
  };
  resize(options.size() + 16);
  options.back() = 1;
  expect_refused(SHOAL_UNSUPPORTED, "options");
  options.back() = 0;
  const Results grown = problem.solve();
  problem.options = operation.options.data();
  EXPECT_TRUE(identical(grown, problem.solve()));

  resize(sizeof(std::size_t));
  const Results shrunk = problem.solve();
  problem.options = nullptr;
  EXPECT_TRUE(identical(shrunk, problem.solve()));
  resize(0);
  EXPECT_REFUSED(problem.run(), SHOAL_INVALID_VALUE, "struct_size");
}

// A scratch query runs every check and touches no data, so even a description that passes is safe to try.
TEST_P(Arguments, RandomDescriptionsAndOptions) {
  constexpr std::int64_t kValues[] = {0, 1,       -1,        2,         3,         4,     5,
                                      8, 1 << 30, INT32_MAX, INT32_MIN, 1LL << 57, kMost, -kMost - 1};
  std::mt19937 engine(7);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto value = [&] { return kValues[engine() % std::size(kValues)]; };
  check(shoal_context_begin_scratch_query(context.get()));
  int served = 0, refused = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::vector<shoal_batch> arguments = describe(operation, shoal_dtype(1 + engine() % 4), kSmall.shape, kSmall.count);
    for (int change = 0; change <= trial % 3; ++change) {
      shoal_batch& d = arguments[engine() % arguments.size()];
      std::int64_t* const fields[] = {&d.rows,       &d.cols,       &d.row_stride,  &d.col_stride,
                                      &d.batch_rank, d.batch_shape, d.batch_strides};
      *fields[engine() % std::size(fields)] = value();
    }
    Bytes options = operation.options;
    if (const std::size_t words = (options.size() - sizeof(std::size_t)) / 4; words != 0 && trial % 2 == 0) {
      const auto word = std::int32_t(value());
      std::memcpy(&options[sizeof(std::size_t) + 4 * (engine() % words)], &word, sizeof word);
    }
    const shoal_status status = invoke(operation, context, arguments, nullptr, options.data());
    ASSERT_TRUE(status == SHOAL_OK || status == SHOAL_INVALID_VALUE) << "trial " << trial << ": " << shoal_last_error();
    ++(status == SHOAL_OK ? served : refused);
  }
  EXPECT_GT(served, 50);
  EXPECT_GT(refused, 500);
}

SHOAL_INSTANTIATE(Arguments, on_every_device());

}  // namespace
}  // namespace shoal::test
