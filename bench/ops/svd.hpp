#pragma once

#include "harness.hpp"

namespace shoal::bench {

// `a` is square.
void svd_peers(Run& run, const Buffer& a, bool vectors);

}  // namespace shoal::bench
