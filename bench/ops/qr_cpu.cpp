#include "cpu.hpp"
#include "ops/qr.hpp"

namespace shoal::bench {

void qr_peers(Run& run, const Buffer& a, bool with_q) {
  with_type(run.dtype, [&]<class T>() {
    const int n = run.n, length = 64 * (n + 65);
    const Buffer copy = run.empty(run.dtype, n, n), taus = run.empty(run.dtype, n);
    std::vector<T> work(length);
    const Lapack geqrf(run.dtype, "geqrf"), orgqr(run.dtype, "orgqr", "ungqr");
    const auto factor_all = [&] {
      for (Index m = 0; m < run.batch; ++m) {
        T *x = copy.data<T>() + m * n * n, *tau = taus.data<T>() + m * n;
        geqrf(&n, &n, x, &n, tau, work.data(), &length, run.info());
        if (with_q) orgqr(&n, &n, &n, x, &n, tau, work.data(), &length, run.info());
      }
    };
    run.time_peer("OpenBLAS", run.batch, [&] { run.copy(a, copy); }, factor_all);
  });
}

void ormqr_peers(Run& run, const Buffer& factors, const Buffer& tau, const Buffer& c) {
  with_type(run.dtype, [&]<class T>() {
    const int n = run.n, length = 64 * (n + 65);
    const Buffer x = run.empty(run.dtype, n, n);
    std::vector<T> work(length);
    const Lapack ormqr(run.dtype, "ormqr", "unmqr");
    const auto multiply_all = [&] {
      for (Index m = 0; m < run.batch; ++m)
        ormqr("L", "N", &n, &n, &n, factors.data<T>() + m * n * n, &n, tau.data<T>() + m * n, x.data<T>() + m * n * n,
              &n, work.data(), &length, run.info());
    };
    run.time_peer("OpenBLAS", run.batch, [&] { run.copy(c, x); }, multiply_all);
  });
}

}  // namespace shoal::bench
