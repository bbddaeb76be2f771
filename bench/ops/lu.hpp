#pragma once

#include "harness.hpp"

namespace shoal::bench {

void lu_factor_peers(Run& run, const Buffer& a);
void solve_peers(Run& run, const Buffer& a, const Buffer& b);
void lu_solve_peers(Run& run, const Buffer& lu, const Buffer& pivots, const Buffer& b);
void inv_peers(Run& run, const Buffer& a);

}  // namespace shoal::bench
