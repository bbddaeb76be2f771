// The operations of the C ABI as data, for tests of what all of them promise.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "shoal/core.h"

namespace shoal::test {

// The lengths of a problem's axes: an m x n matrix, and the columns of a right-hand side.
struct Shape {
  int m, n, nrhs = 2;
};
enum class Axis { one, m, n, shorter, nrhs };
enum class Element { scalar, real, integer, complex };

enum class Role {
  general,   // entries of modulus below 1
  dominant,  // with a large positive diagonal: definite, and valid as any factor
  positive,  // from 1/2 to 3/2
  pivots,    // 1, 2, ...
  sizes,     // from 1 to n
  output,
  absent,  // an optional argument that is left null
};

struct Parameter {
  Role role;
  Axis rows = Axis::one, cols = Axis::one;
  Element element = Element::scalar;
  bool optional = false;
};

struct Operation {
  std::string name;                   // the C function without its prefix, and then any variant
  std::vector<Parameter> parameters;  // in the function's order
  std::vector<unsigned char> options;
  std::function<shoal_status(shoal_context*, const shoal_batch* const*, std::int32_t* info, const void* options)> call;

  // The products spread NaN, and do without info.
  bool can_fail() const {
    return !name.starts_with("matmul") && !name.starts_with("gram") && name != "congruence" &&
           !name.ends_with("gradient");
  }
};

const std::vector<Operation>& all_operations();

}  // namespace shoal::test
