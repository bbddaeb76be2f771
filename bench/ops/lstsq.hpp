#pragma once

#include "harness.hpp"

namespace shoal::bench {

// For 2n x n matrices and one right-hand side.
void lstsq_peers(Run& run, const Buffer& a, const Buffer& b, bool by_qr);

}  // namespace shoal::bench
