#pragma once

#include "harness.hpp"

namespace shoal::bench {

void qr_peers(Run& run, const Buffer& a, bool with_q);

}  // namespace shoal::bench
