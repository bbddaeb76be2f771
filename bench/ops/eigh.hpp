#pragma once

#include "harness.hpp"

namespace shoal::bench {

void eigh_peers(Run& run, const Buffer& a, bool vectors);

}  // namespace shoal::bench
