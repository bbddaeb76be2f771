#pragma once

#include "harness.hpp"

namespace shoal::bench {

void expm_peers(Run& run, const Buffer& a);

}  // namespace shoal::bench
