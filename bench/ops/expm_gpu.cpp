#include "ops/expm.hpp"

namespace shoal::bench {

// cuSOLVER has no exponential. PyTorch's is in peers.py.
void expm_peers(Run& /*run*/, const Buffer& /*a*/) {}

}  // namespace shoal::bench
