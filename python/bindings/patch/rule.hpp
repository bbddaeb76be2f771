// Which calls patch() serves. rule.cpp holds the measurements.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace shoal::python::patch {

// The work of a call, as the rule sees it: that of `count` square matrices with the same volume.
struct Work {
  std::int64_t count = 0;
  double volume = 0;
  std::int64_t longest = 0;  // of the lengths that were measured only in proportion to the others
  bool thin = false;         // one of the lengths is 1, and the libraries have other code for vectors
  bool tall = false;         // or wide, by far

  // `sides` is the number of right-hand sides, or the order of a complete basis.
  static Work of_matrices(std::int64_t count, std::int64_t rows, std::int64_t cols, std::int64_t sides);
  static Work of_products(std::int64_t count, std::int64_t rows, std::int64_t depth, std::int64_t cols);
};

// The shortest batch that is served, for the orders up to 2, 4, 8, ... Where it is 0, none is.
using Shortest = std::array<int, 12>;

// For one function of one library on one kind of device.
struct Rule {
  const char* name;
  bool gpu;
  Shortest real, complex, thin, tall;

  // Why the library should keep this call, or null if Shoal should take it.
  const char* objection(const Work& work, bool is_complex) const;
};

std::span<const Rule> rules();
// Null if the function is never served there.
const Rule* find_rule(std::string_view name, bool gpu);

// The most threads for a call from a library whose own threads are not OpenMP's. 0 is no limit.
int threads_beside_another_pool(const Work& work);

// For tests and measurements: serve every call that has any elements, or none, or again what the rules say.
void overrule(std::optional<bool> serve);

}  // namespace shoal::python::patch
