#include "gpu.hpp"
#include "ops/cholesky.hpp"

namespace shoal::bench {

void cholesky_peers(Run& run, const Buffer& a) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n;
    const Buffer l = run.empty(run.dtype, n, n);
    const auto ls = run.pointers(l);
    const Action restore = [&] { run.copy(a, l); };
    const auto lower = CUBLAS_FILL_MODE_LOWER;
    run.time_peer("potrfBatched", run.batch, restore, [&] {
      must(C::pick(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched, cusolverDnCpotrfBatched, cusolverDnZpotrfBatched)(
          cusolver(), lower, n, static_cast<T**>(ls.get()), n, run.info(), int(run.batch)));
    });

    if (n < 1024 && run.batch > 16) return;
    std::size_t bytes = 0, host_bytes = 0;
    must(
        cusolverDnXpotrf_bufferSize(cusolver(), nullptr, lower, n, C::code, l.data(), n, C::code, &bytes, &host_bytes));
    const auto work = run.memory(bytes);
    std::vector<char> host(host_bytes);
    run.time_peer("Xpotrf", 1, restore, [&] {
      must(cusolverDnXpotrf(cusolver(), nullptr, lower, n, C::code, l.data(), n, C::code, work.get(), bytes,
                            host.data(), host_bytes, run.info()));
    });
  });
}

void cholesky_solve_peers(Run& run, const Buffer& a, const Buffer& b) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n;
    const Buffer x = run.empty(run.dtype, n);
    const auto as = run.pointers(a), xs = run.pointers(x);
    const Action restore = [&] { run.copy(b, x); };
    run.time_peer("potrsBatched", run.batch, restore, [&] {
      must(C::pick(cusolverDnSpotrsBatched, cusolverDnDpotrsBatched, cusolverDnCpotrsBatched, cusolverDnZpotrsBatched)(
          cusolver(), CUBLAS_FILL_MODE_LOWER, n, 1, static_cast<T**>(as.get()), n, static_cast<T**>(xs.get()), n,
          run.info(), int(run.batch)));
    });
    if (run.batch > 16) return;
    run.time_peer("potrs", 1, restore, [&] {
      must(C::pick(cusolverDnSpotrs, cusolverDnDpotrs, cusolverDnCpotrs, cusolverDnZpotrs)(
          cusolver(), CUBLAS_FILL_MODE_LOWER, n, 1, a.data<T>(), n, x.data<T>(), n, run.info()));
    });
  });
}

}  // namespace shoal::bench
