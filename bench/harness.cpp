#include "harness.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <random>

#include "shoal/testing.h"

namespace shoal::bench {
namespace {

// A pool, read at a scrambled index, gives every matrix its own entries faster than a generator would.
double normal(std::uint64_t index) {
  static const std::vector<double> pool = [] {
    std::vector<double> values(65521);
    std::mt19937_64 generator(1);
    std::normal_distribution<double> distribution;
    for (double& x : values) x = distribution(generator);
    return values;
  }();
  index *= 0x9e3779b97f4a7c15;
  index = (index ^ index >> 31) * 0xbf58476d1ce4e5b9;
  return pool[static_cast<std::uint32_t>(index >> 32) % 65521];
}

}  // namespace

double median_seconds(const Action& restore, const Action& call) {
  const double budget = kOnGpu ? 0.005 : 0.1;
  std::vector<double> times;
  for (double total = 0;
       times.size() < 50 && (times.size() < 4 ? total < 20 * budget || times.size() < 2 : total < budget);) {
    restore();
    times.push_back(seconds_of(call));
    if (times.size() > 1) total += times.back();
  }
  std::sort(times.begin() + 1, times.end());
  return times[times.size() / 2];
}

std::vector<Benchmark>& benchmarks() {
  static std::vector<Benchmark> all;
  return all;
}

Run::Run(Context& context, shoal_dtype dtype, int n, Index batch, bool column_major, bool with_peers, Tuner* tuner)
    : context(context),
      dtype(dtype),
      n(n),
      batch(batch),
      with_peers(with_peers),
      column_major_(column_major),
      tuner_(tuner),
      info_(empty(SHOAL_INT32, 1)) {}

std::shared_ptr<void> Run::memory(std::size_t bytes) const {
  void* address = nullptr;
  check(shoal_testing_allocate(context.get(), bytes, &address));
  return {address, [handle = context.get()](void* held) { shoal_testing_release(handle, held); }};
}

Buffer Run::empty(shoal_dtype type, int rows, int cols) const {
  const Index size = Index{rows} * cols;
  const std::size_t bytes = batch * size * test::size_of(type);
  const std::shared_ptr<void> held = memory(bytes);
  return {{held.get(), type, 0, rows, cols, column_major_ ? 1 : cols, column_major_ ? rows : 1, 1, {batch}, {size}},
          held,
          bytes};
}

Buffer Run::upload(int rows, int cols, const std::function<test::Scalar(Index, int, int)>& entry) const {
  Buffer buffer = empty(dtype, rows, cols);
  const shoal_batch& d = buffer.description;
  // The batch repeats its first million entries or more, in memory of their own.
  const Index distinct = std::min(batch, std::max<Index>((1 << 20) / rows / cols, 16));
  const std::size_t bytes = buffer.bytes / batch * distinct;
  const auto host = std::make_unique_for_overwrite<char[]>(bytes);
  with_type(dtype, [&]<class T>() {
#pragma omp parallel for num_threads(kOnGpu ? 16 : 1)
    for (Index m = 0; m < distinct; ++m) {
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < cols; ++j) {
          T& x = reinterpret_cast<T*>(host.get())[m * rows * cols + i * d.row_stride + j * d.col_stride];
          if constexpr (std::is_floating_point_v<T>) {
            x = T(entry(m, i, j).real());
          } else {
            x = T(entry(m, i, j));
          }
        }
      }
    }
  });
  check(shoal_testing_copy(context.get(), buffer.data(), host.get(), bytes));
  for (std::size_t done = bytes; done < buffer.bytes; done *= 2) {
    check(shoal_testing_copy(context.get(), buffer.data<char>() + done, buffer.data(),
                             std::min(done, buffer.bytes - done)));
  }
  return buffer;
}

Buffer Run::random(int rows, int cols, Input kind) const {
  static std::uint64_t calls = 0;
  const std::uint64_t seed = ++calls << 40;
  const bool complex = test::is_complex(dtype);
  const auto entry = [&](Index m, int i, int j) {
    const std::uint64_t index = seed + 2 * ((m * rows + i) * cols + j);
    return test::Scalar(normal(index), complex ? normal(index + 1) : 0);
  };
  if (kind == Input::normal) return upload(rows, cols, entry);
  const double shift = kind == Input::hermitian ? 0 : 3 * std::sqrt(rows) + 6;
  return upload(rows, cols, [&](Index m, int i, int j) {
    return (entry(m, i, j) + std::conj(entry(m, j, i))) / 2.0 + (i == j ? shift : 0);
  });
}

Buffer Run::repeated(const test::Mats& matrices) const {
  return upload(matrices[0].rows(), matrices[0].cols(),
                [&](Index m, int i, int j) { return matrices[m % matrices.size()](i, j); });
}

std::shared_ptr<void> Run::pointers(const Buffer& buffer) const {
  std::vector<char*> table(batch);
  for (Index m = 0; m < batch; ++m) table[m] = buffer.data<char>() + m * (buffer.bytes / batch);
  std::shared_ptr<void> held = memory(batch * sizeof(char*));
  check(shoal_testing_copy(context.get(), held.get(), table.data(), batch * sizeof(char*)));
  return held;
}

void Run::copy(const Buffer& from, const Buffer& to) const {
  check(shoal_testing_copy(context.get(), to.data(), from.data(), from.bytes));
}

Mat Run::fetch(const Buffer& buffer, Index matrix) const {
  const shoal_batch& d = buffer.description;
  std::vector<char> host(buffer.bytes / batch);
  check(shoal_testing_copy(context.get(), host.data(), buffer.data<char>() + matrix * host.size(), host.size()));
  Mat result;
  const auto read = [&]<class T>() {
    const T* values = reinterpret_cast<const T*>(host.data());
    result = Mat(int(d.rows), int(d.cols),
                 [&](int i, int j) { return test::Scalar(values[i * d.row_stride + j * d.col_stride]); });
  };
  d.dtype == SHOAL_INT32 ? read.operator()<std::int32_t>() : with_type(d.dtype, read);
  return result;
}

void Run::time_shoal(const std::function<shoal_status()>& call, std::initializer_list<Buffer> buffers, double flops) {
  operands_ = buffers;
  scratch_ = context.scratch_needed([&] { check(call()); });
  seconds_ = median_seconds([] {}, [&] { check(call()); }) / double(batch);
  path_ = shoal_testing_path(context.get());
  if (tuner_ != nullptr) tuner_->compare(context, [&] { check(call()); }, seconds_ * double(batch));
  double bytes = 0;
  for (const Buffer& buffer : buffers) bytes += double(buffer.bytes) / double(batch);
  floor_ = std::max(bytes / copy_bytes_per_second(),
                    flops * (test::is_complex(dtype) ? 4 : 1) / peak_flops(test::real_dtype(dtype)));
}

void Run::check_results(const std::function<double(Index)>& error) {
  std::vector<std::int32_t> codes(batch);
  check(shoal_testing_copy(context.get(), codes.data(), info(), info_.bytes));
  error_ = std::ranges::all_of(codes, [](std::int32_t code) { return code == 0; }) ? 0 : INFINITY;
  const Index samples = std::clamp<Index>((Index{1} << 20) / n / n / n, 1, std::min<Index>(batch, 64));
  for (Index k = 0; k < samples; ++k) error_ = std::max(error_, error(batch - 1 - k * (batch / samples)));
}

void Run::time_peer(const std::string& name, Index count, const Action& restore, const Action& call, bool accurate) {
  if (with_peers) peers_.push_back({name, median_seconds(restore, call) / double(count), accurate});
}

bool Run::print(const std::string& operation) const {
  if (seconds_ == 0) return true;  // the benchmark does not apply to this case
  constexpr const char* kTypes[] = {"", "float32", "float64", "complex64", "complex128"};
  if (tuner_ != nullptr) {
    tuner_->print(operation + "," + kTypes[dtype] + "," + std::to_string(n), batch);
    return true;
  }
  Peer best = {"", NAN, false};
  std::string others;
  for (const Peer& peer : peers_) {
    if (peer.accurate && !(best.seconds <= peer.seconds)) best = peer;
    others += (others.empty() ? "" : " ") + peer.name + "=" + std::to_string(peer.seconds * 1e9);
  }
  std::printf("%s,%s,%d,%" PRId64 ",%.4g,%s,%.4g,%.3g,%.3g,%.2g,%zu,%s,%s\n", operation.c_str(), kTypes[dtype], n,
              batch, seconds_ * 1e9, best.name.c_str(), best.seconds * 1e9, best.seconds / seconds_, seconds_ / floor_,
              error_, scratch_, path_.c_str(), others.c_str());
  std::fflush(stdout);
  return error_ >= 0 && error_ < test::kLimit;
}

}  // namespace shoal::bench
