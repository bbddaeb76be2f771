#pragma once

#include "harness.hpp"

namespace shoal::bench {

void cholesky_peers(Run& run, const Buffer& a);
void cholesky_solve_peers(Run& run, const Buffer& a, const Buffer& b);

}  // namespace shoal::bench
