#include "support/problem.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "shoal/testing.h"

namespace shoal::test {
namespace {

int length_of(Axis axis, Shape shape) {
  const int lengths[] = {1, shape.m, shape.n, std::min(shape.m, shape.n), shape.nrhs};
  return lengths[int(axis)];
}

void append(Bytes& bytes, Scalar value, shoal_dtype dtype) {
  const auto integer = dtype == SHOAL_INT32 ? std::int32_t(value.real()) : 0;
  const std::complex<float> single(value);
  const void* source = &value;
  if (dtype == SHOAL_FLOAT32 || dtype == SHOAL_COMPLEX64) source = &single;
  if (dtype == SHOAL_INT32) source = &integer;
  const auto* first = static_cast<const unsigned char*>(source);
  bytes.insert(bytes.end(), first, first + size_of(dtype));
}

Scalar decode(const unsigned char* bytes, shoal_dtype dtype) {
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, bytes, size_of(dtype));
    return Scalar(value);
  };
  if (dtype == SHOAL_INT32) return as(std::int32_t{});
  return real_dtype(dtype) == SHOAL_FLOAT32 ? as(std::complex<float>()) : as(Scalar());
}

void append_matrix(Bytes& bytes, Role role, const shoal_batch& d, Shape shape, int seed, int salt) {
  std::mt19937 engine(seed * 16 + salt);
  const auto uniform = [&] { return double(engine()) / 0x1p32 - 0.5; };
  for (int i = 0; i < d.rows; ++i) {
    for (int j = 0; j < d.cols; ++j) {
      Scalar value = {uniform(), uniform()};
      if (role == Role::dominant) value = i == j ? 1 + value.real() / 4 : value / double(std::max(d.rows, d.cols));
      if (role == Role::positive) value = 1 + value.real();
      if (seed == Problem::kPoison) value = std::numeric_limits<double>::quiet_NaN();
      if (role == Role::pivots) value = i + 1;
      if (role == Role::sizes) value = double(1 + engine() % shape.n);
      append(bytes, value, d.dtype);
    }
  }
}

template <class Agree>
testing::AssertionResult compare(const Results& a, const Results& b, Agree agree) {
  if (a.size() != b.size()) return testing::AssertionFailure() << a.size() << " and " << b.size() << " results";
  for (std::size_t k = 0; k < a.size(); ++k) {
    if (a[k].info != b[k].info)
      return testing::AssertionFailure() << "matrix " << k << " has info " << a[k].info << " and " << b[k].info;
    for (std::size_t i = 0; i < a[k].values.size(); ++i)
      if (!agree(a[k].values[i], b[k].values.at(i)))
        return testing::AssertionFailure()
               << "value " << i << " of matrix " << k << " is " << a[k].values[i] << " and " << b[k].values[i] << ", "
               << std::abs(a[k].values[i] - b[k].values[i]) << " apart";
  }
  return testing::AssertionSuccess();
}

// Results that come in any order are replaced by their sum of squares, which none changes.
Results without_order(Results results) {
  for (Result& result : results) {
    if (!result.any_order) continue;
    double squares = 0;
    for (const Scalar x : result.values) squares += std::norm(x);
    result.values = {squares};
  }
  return results;
}

}  // namespace

testing::AssertionResult identical(const Results& a, const Results& b) {
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are the point
  return compare(a, b, [](Scalar x, Scalar y) { return std::memcmp(&x, &y, sizeof x) == 0; });
}

testing::AssertionResult similar(const Results& a, const Results& b, shoal_dtype dtype) {
  // This tells one matrix's results from another's. Each operation's own tests measure its accuracy.
  const double tolerance = std::cbrt(epsilon(dtype));
  return compare(without_order(a), without_order(b), [&](Scalar x, Scalar y) {
    return std::abs(std::abs(x) - std::abs(y)) <= tolerance * (1 + std::abs(x));
  });
}

testing::AssertionResult all_succeeded(const Results& results) {
  for (std::size_t k = 0; k < results.size(); ++k) {
    const auto& [values, info, any_order] = results[k];
    if (info != 0 || !std::ranges::all_of(values, [](Scalar x) { return std::isfinite(x.real() + x.imag()); }))
      return testing::AssertionFailure() << "matrix " << k << " failed or is not finite, with info " << info;
  }
  return testing::AssertionSuccess();
}

std::vector<shoal_batch> describe(const Operation& operation, shoal_dtype dtype, Shape shape, std::int64_t count) {
  std::vector<shoal_batch> descriptions;
  for (const Parameter& parameter : operation.parameters) {
    const shoal_dtype complex = real_dtype(dtype) == SHOAL_FLOAT32 ? SHOAL_COMPLEX64 : SHOAL_COMPLEX128;
    const shoal_dtype types[] = {dtype, real_dtype(dtype), SHOAL_INT32, complex};
    const shoal_dtype type = parameter.role == Role::absent ? 0 : types[int(parameter.element)];
    const std::int64_t rows = length_of(parameter.rows, shape), cols = length_of(parameter.cols, shape);
    descriptions.push_back({nullptr, type, 0, rows, cols, cols, 1, 1, {count}, {rows * cols}});
  }
  return descriptions;
}

shoal_status invoke(const Operation& operation, Context& context, const std::vector<shoal_batch>& arguments,
                    std::int32_t* info, const void* options) {
  std::vector<const shoal_batch*> pointers(arguments.size());
  std::ranges::transform(arguments, pointers.begin(), [](const shoal_batch& d) { return d.dtype != 0 ? &d : nullptr; });
  return operation.call(context.get(), pointers.data(), info, options);
}

Problem::Problem(Context& context, const Operation& operation, shoal_dtype dtype, Shape shape, std::int64_t count)
    : arguments(describe(operation, dtype, shape, count)),
      options(operation.options.data()),
      context_(context),
      operation_(operation),
      shape_(shape),
      count_(count) {
  const auto add_buffer = [&](Role role, const shoal_batch& d) {
    const std::size_t matrix_bytes = role == Role::absent ? 0 : d.rows * d.cols * size_of(d.dtype);
    void* memory = nullptr;
    if (matrix_bytes * count != 0) check(shoal_testing_allocate(context.get(), matrix_bytes * count, &memory));
    const auto release = [handle = context.get()](void* held) { shoal_testing_release(handle, held); };
    buffers_.push_back({role, d, {memory, release}, matrix_bytes});
    return memory;
  };
  for (std::size_t k = 0; k < arguments.size(); ++k)
    arguments[k].data = add_buffer(operation.parameters[k].role, arguments[k]);
  info = static_cast<std::int32_t*>(add_buffer(Role::output, {nullptr, SHOAL_INT32, 0, 1, 1}));
  std::vector<int> seeds(std::min<std::int64_t>(count, kPeriod));
  std::iota(seeds.begin(), seeds.end(), 0);
  set_inputs(seeds);
  fill_outputs(0xff);
}

void Problem::repeat_into(const Buffer& buffer, const Bytes& pattern) {
  const std::size_t total = buffer.matrix_bytes * count_;
  auto* memory = static_cast<char*>(buffer.memory.get());
  check(shoal_testing_copy(context_.get(), memory, pattern.data(), std::min(pattern.size(), total)));
  for (std::size_t done = pattern.size(); done < total; done *= 2)
    check(shoal_testing_copy(context_.get(), memory + done, memory, std::min(done, total - done)));
}

void Problem::set_inputs(const std::vector<int>& seeds) {
  for (int k = 0; const Buffer& buffer : buffers_) {
    if (buffer.role == Role::output || buffer.role == Role::absent) continue;
    Bytes pattern;
    for (const int seed : seeds) append_matrix(pattern, buffer.role, buffer.description, shape_, seed, k);
    repeat_into(buffer, pattern);
    ++k;
  }
}

void Problem::fill_outputs(unsigned char byte) {
  for (const Buffer& buffer : buffers_)
    if (buffer.role == Role::output) repeat_into(buffer, Bytes(1 << 16, byte));
}

Bytes Problem::read(const Buffer& buffer, std::int64_t first, std::int64_t length) const {
  Bytes host(buffer.matrix_bytes * length);
  const auto* memory = static_cast<const char*>(buffer.memory.get());
  check(shoal_testing_copy(context_.get(), host.data(), memory + buffer.matrix_bytes * first, host.size()));
  return host;
}

Results Problem::solve() {
  check(run());
  return results();
}

Results Problem::results(std::int64_t first, std::int64_t length) const {
  Results all(length,
              {.any_order = operation_.name == "eig" || operation_.name == "eig_values" || operation_.name == "schur"});
  for (const Buffer& buffer : buffers_) {
    if (buffer.role != Role::output) continue;
    const Bytes host = read(buffer, first, length);
    const shoal_dtype dtype = buffer.description.dtype;
    for (std::size_t at = 0; at < host.size(); at += size_of(dtype))
      all[at / buffer.matrix_bytes].values.push_back(decode(&host[at], dtype));
  }
  for (Result& result : all) result.info = int(result.values.back().real()), result.values.pop_back();
  return all;
}

bool Problem::results_repeat() const {
  return std::ranges::all_of(buffers_, [&](const Buffer& buffer) {
    if (buffer.role != Role::output || count_ <= kPeriod) return true;
    const Bytes host = read(buffer, 0, count_);
    return std::equal(host.begin() + std::int64_t(buffer.matrix_bytes) * kPeriod, host.end(), host.begin());
  });
}

Bytes Problem::snapshot() const {
  Bytes all;
  for (const Buffer& buffer : buffers_) {
    const Bytes host = read(buffer, 0, count_);
    all.insert(all.end(), host.begin(), host.end());
  }
  return all;
}

}  // namespace shoal::test
