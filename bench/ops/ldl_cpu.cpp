#include "cpu.hpp"
#include "ops/ldl.hpp"

namespace shoal::bench {

void ldl_peers(Run& run, const Buffer& a) {
  with_type(run.dtype, [&]<class T>() {
    const int n = run.n, length = 64 * n;
    const Buffer ld = run.empty(run.dtype, n, n), pivots = run.empty(SHOAL_INT32, n);
    std::vector<T> work(length);
    const Lapack sytrf(run.dtype, "sytrf", "sytrf");
    run.time_peer(
        "OpenBLAS", run.batch, [&] { run.copy(a, ld); },
        [&] {
          for (Index m = 0; m < run.batch; ++m)
            sytrf("L", &n, ld.data<T>() + m * n * n, &n, pivots.data<int>() + m * n, work.data(), &length, run.info());
        });
  });
}

}  // namespace shoal::bench
