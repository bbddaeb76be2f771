#pragma once

#include "harness.hpp"

namespace shoal::bench {

void qr_peers(Run& run, const Buffer& a, bool with_q);
void ormqr_peers(Run& run, const Buffer& factors, const Buffer& tau, const Buffer& c);

// The rows with which the whole batch has 2^23 entries, or 4 n if that is more. Small batches then have long columns.
inline int long_rows(const Run& run) { return int(std::max<Index>((1 << 23) / (run.batch * run.n), Index{4} * run.n)); }

}  // namespace shoal::bench
