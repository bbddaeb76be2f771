#pragma once

#include "harness.hpp"

namespace shoal::bench {

enum class SvdResults { values, vectors, polar };

// `a` is square. For the polar factors, a peer multiplies those of its SVD.
void svd_peers(Run& run, const Buffer& a, SvdResults results);

}  // namespace shoal::bench
