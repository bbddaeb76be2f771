#include "cpu.hpp"
#include "ops/solve_triangular.hpp"

namespace shoal::bench {

void solve_triangular_peers(Run& run, const Buffer& a, const Buffer& b) {
  with_type(run.dtype, [&]<class T>() {
    const int n = run.n, sides = int(b.description.cols), step = 1;
    const Buffer x = run.empty(run.dtype, n, sides);
    const Lapack trsm(run.dtype, "trsm", "trsm"), trsv(run.dtype, "trsv", "trsv");
    const T one = 1;
    run.time_peer(
        "OpenBLAS", run.batch, [&] { run.copy(b, x); },
        [&] {
          for (Index m = 0; m < run.batch; ++m) {
            T *l = a.data<T>() + m * n * n, *y = x.data<T>() + m * n * sides;
            sides == 1 ? trsv("L", "N", "N", &n, l, &n, y, &step)
                       : trsm("L", "L", "N", "N", &n, &sides, &one, l, &n, y, &n);
          }
        });
  });
}

}  // namespace shoal::bench
