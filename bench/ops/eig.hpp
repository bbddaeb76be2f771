#pragma once

#include "harness.hpp"

namespace shoal::bench {

enum class EigJob { values, vectors, schur_form };

void eig_peers(Run& run, const Buffer& a, EigJob job);

// LAPACK's geev or gees on the first `count` matrices, on the host, with `threads` across them.
void time_lapack_eig(Run& run, const Buffer& a, EigJob job, Index count, int threads);

}  // namespace shoal::bench
