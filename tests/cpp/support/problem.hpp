// The arguments of one call of any operation, in buffers of exactly their size on a context's device.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "shoal/core.hpp"
#include "support/array.hpp"
#include "support/operations.hpp"

namespace shoal::test {

// All outputs of one matrix, end to end.
struct Result {
  std::vector<Scalar> values;
  int info;
  bool any_order = false;  // rounding decides the order of the eigenvalues, and so of all the rest
};
using Results = std::vector<Result>;

testing::AssertionResult identical(const Results& a, const Results& b);
// Different methods agree up to rounding, and up to the phases of vectors.
testing::AssertionResult similar(const Results& a, const Results& b, shoal_dtype dtype);
testing::AssertionResult all_succeeded(const Results& results);

// Row-major descriptions without data, for a scratch query. An absent argument has a dtype of 0.
std::vector<shoal_batch> describe(const Operation& operation, shoal_dtype dtype, Shape shape, std::int64_t count);
shoal_status invoke(const Operation& operation, Context& context, const std::vector<shoal_batch>& arguments,
                    std::int32_t* info, const void* options);

class Problem {
 public:
  // Matrix k is made from the seed k % kPeriod. A prime, so that the copies of a matrix meet every lane.
  static constexpr int kPeriod = 61;
  // The seed of inputs that are NaN.
  static constexpr int kPoison = -1;

  Problem(Context& context, const Operation& operation, shoal_dtype dtype, Shape shape, std::int64_t count);

  // The seeds repeat to the end of the batch.
  void set_inputs(const std::vector<int>& seeds);
  // Sets every byte of the outputs and of info; 0xff, as they start, is NaN.
  void fill_outputs(unsigned char byte);

  shoal_status run(Context& context) { return invoke(operation_, context, arguments, info, options); }
  shoal_status run() { return run(context_); }
  // Runs, and throws on failure.
  Results solve();

  Results results(std::int64_t first, std::int64_t length) const;
  Results results() const { return results(0, count_); }
  // Whether every matrix has the same results, bit for bit, as the one kPeriod before it.
  bool results_repeat() const;
  // All buffers, end to end.
  Bytes snapshot() const;

  // A test may change these; the functions above keep to the buffers.
  std::vector<shoal_batch> arguments;
  std::int32_t* info = nullptr;
  const void* options;

 private:
  struct Buffer {
    Role role;
    shoal_batch description;
    std::shared_ptr<void> memory;
    std::size_t matrix_bytes;
  };
  void repeat_into(const Buffer& buffer, const Bytes& pattern);
  Bytes read(const Buffer& buffer, std::int64_t first, std::int64_t length) const;

  Context& context_;
  const Operation& operation_;
  Shape shape_;
  std::int64_t count_;
  std::vector<Buffer> buffers_;  // one for each argument, then info
};

}  // namespace shoal::test
