#pragma once

#include "harness.hpp"
#include "shoal/eigh.h"

namespace shoal::bench {

void eigh_peers(Run& run, const Buffer& a, bool vectors);
// The vendor's Jacobi method with the same settings, where it has one for the order. Otherwise the peers above.
void jacobi_peers(Run& run, const Buffer& a, const shoal_eigh_options& options);

}  // namespace shoal::bench
