#include "support/fixture.hpp"

#include <cstring>
#include <iterator>
#include <sstream>

namespace shoal::test {
namespace {

std::vector<std::string> words_of(const char* list) {
  std::istringstream stream(list);
  return {std::istream_iterator<std::string>(stream), {}};
}

void add_types(std::vector<Config>& configs, Config config) {
  for (config.dtype = SHOAL_FLOAT32; config.dtype <= SHOAL_COMPLEX128; ++config.dtype) configs.push_back(config);
}

std::vector<int> firsts(const std::vector<Dimensions>& shapes) {
  std::vector<int> orders;
  std::ranges::transform(shapes, std::back_inserter(orders), &Dimensions::first);
  return orders;
}

}  // namespace

std::string name_of(const Config& config) {
  constexpr const char* kSets[] = {"", "scalar_", "baseline_", "avx2_", "avx512_"};
  constexpr const char* kTypes[] = {"", "float32", "float64", "complex64", "complex128"};
  return (config.gpu ? "gpu_" : "cpu_") + (config.method.empty() ? "auto" : config.method) + "_" + kSets[config.isa] +
         kTypes[config.dtype];
}

std::vector<std::string> rows_of(bool gpu) {
  return words_of(gpu && shoal_gpu_count() == 0 ? "" : shoal_testing_methods(gpu));
}

std::vector<Config> every_method(const std::string& operation) {
  std::vector<Config> configs;
  for (const bool gpu : {false, true}) {
    for (const std::string& row : rows_of(gpu)) {
      if (!row.starts_with(operation + ":")) continue;
      const std::string method = row.substr(operation.size() + 1);
      const bool lanes = method.find("lanes") != std::string::npos;
      if (!lanes) add_types(configs, {gpu, operation, method, SHOAL_ISA_AUTO});
      for (int isa = SHOAL_ISA_SCALAR; isa <= SHOAL_ISA_AVX512 && lanes; ++isa)
        if (shoal_testing_force_isa(Context::cpu().get(), isa) == SHOAL_OK)
          add_types(configs, {gpu, operation, method, isa});
    }
  }
  return configs;
}

std::vector<Config> automatic_configs() {
  std::vector<Config> configs;
  for (const bool gpu : {false, true})
    if (!rows_of(gpu).empty()) add_types(configs, {gpu});
  return configs;
}

bool gpu_is_emulated() { return std::strcmp(shoal_gpu_backend(), "emulated") == 0; }

bool same_bits(const Mat& a, const Mat& b) {
  const std::size_t bytes = sizeof(Scalar) * a.rows() * a.cols();
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are the point
  return a.rows() == b.rows() && a.cols() == b.cols() && (bytes == 0 || std::memcmp(&a(0), &b(0), bytes) == 0);
}

bool ran(const Context& context, const std::string& row) {
  return std::ranges::count(words_of(shoal_testing_path(context.get())), row) != 0;
}

bool ran_a_vendor(const Context& context) {
  return std::ranges::any_of(words_of(shoal_testing_path(context.get())), [](const std::string& row) {
    return row.ends_with(":lapack") || row.ends_with("blas") || row.find(":cusolver") != std::string::npos;
  });
}

Fixture::Fixture() : context(gpu ? Context::gpu() : Context::cpu()) {
  check(shoal_testing_force(context.get(), method.c_str()));
  check(shoal_testing_force_isa(context.get(), GetParam().isa));
}

void Fixture::TearDown() {
  if (method.empty() || IsSkipped()) return;
  const std::string row = GetParam().operation + ":" + method;
  EXPECT_EQ(std::ranges::count(words_of(shoal_testing_forced_runs(context.get())), row), 1)
      << "the test never ran " << row;
}

shoal_status Fixture::dry_run(int /*rows*/, int /*cols*/) { throw std::logic_error("the suite has no dry_run"); }

bool Fixture::ran_as_forced() const { return method.empty() || ran(context, GetParam().operation + ":" + method); }

std::uint64_t Fixture::kernels_for(Dimensions shape) {
  context.scratch_needed([&] { check(dry_run(shape.first, shape.second)); });
  return ran_as_forced() ? shoal_testing_kernels(context.get()) | 1U : 0;
}

std::vector<Dimensions> Fixture::served(std::initializer_list<Dimensions> shapes) {
  std::vector<Dimensions> result;
  std::ranges::copy_if(shapes, std::back_inserter(result), [&](Dimensions shape) { return kernels_for(shape) != 0; });
  return result;
}

std::vector<int> Fixture::served_orders(std::initializer_list<int> orders) {
  std::vector<int> result;
  std::ranges::copy_if(orders, std::back_inserter(result), [&](int n) { return kernels_for({n, n}) != 0; });
  return result;
}

void Fixture::skip_unless_it_serves(int order) {
  if (served_orders({order}).empty()) GTEST_SKIP() << "the card has too little shared memory";
}

std::vector<Dimensions> Fixture::at_bounds(int most, const std::function<Dimensions(int)>& shape) {
  std::vector<std::uint64_t> kernels(most + 2);
  for (int k = 1; k <= most; ++k) kernels[k] = kernels_for(shape(k));
  std::vector<Dimensions> result;
  for (int k = 1; k <= most; ++k)
    if (kernels[k] != kernels[k - 1] || kernels[k] != kernels[k + 1]) result.push_back(shape(k));
  return result;
}

std::vector<int> Fixture::orders_at_bounds(int most) {
  return firsts(at_bounds(most, [](int n) { return Dimensions(n, n); }));
}

}  // namespace shoal::test
