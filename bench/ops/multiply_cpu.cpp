#include "cpu.hpp"
#include "ops/multiply.hpp"

namespace shoal::bench {

void matmul_peers(Run& run, const Buffer& a, const Buffer& b, int m, int k, int n) {
  with_type(run.dtype, [&]<class T>() {
    const Buffer c = run.empty(run.dtype, m, n);
    const Lapack gemm(run.dtype, "gemm", "gemm"), gemv(run.dtype, "gemv", "gemv");
    const T one = 1, zero = 0;
    run.time_peer(
        "OpenBLAS", run.batch, [] {},
        [&] {
          for (Index i = 0; i < run.batch; ++i) {
            T *x = a.data<T>() + i * m * k, *y = b.data<T>() + i * k * n, *z = c.data<T>() + i * m * n;
            n == 1 ? gemv("T", &k, &m, &one, x, &k, y, &n, &zero, z, &n)
                   : gemm("N", "N", &n, &m, &k, &one, y, &n, x, &k, &zero, z, &n);
          }
        });
  });
}

}  // namespace shoal::bench
