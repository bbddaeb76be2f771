#pragma once

#include "harness.hpp"

namespace shoal::bench {

// Times the product of m x k and k x n matrices that lie in the memory of `a` and `b`.
void matmul_peers(Run& run, const Buffer& a, const Buffer& b, int m, int k, int n);

}  // namespace shoal::bench
