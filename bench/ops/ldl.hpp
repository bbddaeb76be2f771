#pragma once

#include "harness.hpp"

namespace shoal::bench {

// The peers factor `a` as symmetric, since cuSOLVER has no Hermitian form.
void ldl_peers(Run& run, const Buffer& a);

}  // namespace shoal::bench
