#pragma once

#include "harness.hpp"

namespace shoal::bench {

void solve_triangular_peers(Run& run, const Buffer& a, const Buffer& b);

}  // namespace shoal::bench
