#include "cpu.hpp"
#include "ops/svd.hpp"

namespace shoal::bench {

void svd_peers(Run& run, const Buffer& a, SvdResults results) {
  with_type(run.dtype, [&]<class T>() {
    using R = decltype(std::real(T{}));
    const int n = run.n, length = 7 * n * n + 200 * n + 5000;
    const Buffer copy = run.empty(run.dtype, n, n), left = run.empty(run.dtype, n, n),
                 right = run.empty(run.dtype, n, n), values = run.empty(test::real_dtype(run.dtype), n);
    std::vector<T> work(length);
    std::vector<R> real_work(length);
    std::vector<int> integers(std::size_t{8} * n);
    const Lapack gesdd(run.dtype, "gesdd", "gesdd"), gemm(run.dtype, "gemm", "gemm");
    const char* job = results == SvdResults::values ? "N" : "S";
    const T one = 1, zero = 0;
    const auto loop = [&] {
      for (Index m = 0; m < run.batch; ++m) {
        T *x = copy.data<T>() + m * n * n, *u = left.data<T>() + m * n * n, *vh = right.data<T>() + m * n * n;
        R* s = values.data<R>() + m * n;
        if constexpr (std::is_same_v<T, R>) {
          gesdd(job, &n, &n, x, &n, s, u, &n, vh, &n, work.data(), &length, integers.data(), run.info());
        } else {
          gesdd(job, &n, &n, x, &n, s, u, &n, vh, &n, work.data(), &length, real_work.data(), integers.data(),
                run.info());
        }
        if (results != SvdResults::polar) continue;
        gemm("N", "N", &n, &n, &n, &one, u, &n, vh, &n, &zero, x, &n);
        for (int j = 0; j < n; ++j)
          for (int i = 0; i < n; ++i) work[j * n + i] = s[i] * vh[j * n + i];
        gemm("C", "N", &n, &n, &n, &one, vh, &n, work.data(), &n, &zero, u, &n);
      }
    };
    run.time_peer("OpenBLAS", run.batch, [&] { run.copy(a, copy); }, loop);
  });
}

}  // namespace shoal::bench
