#include "gpu.hpp"
#include "ops/ldl.hpp"

namespace shoal::bench {

void ldl_peers(Run& run, const Buffer& a) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n;
    const Buffer ld = run.empty(run.dtype, n, n), pivots = run.empty(SHOAL_INT32, n);
    int length = 0;
    must(C::pick(cusolverDnSsytrf_bufferSize, cusolverDnDsytrf_bufferSize, cusolverDnCsytrf_bufferSize,
                 cusolverDnZsytrf_bufferSize)(cusolver(), n, ld.data<T>(), n, &length));
    const auto work = run.memory(length * sizeof(T));
    // There is no batched form, so a loop takes this time for each matrix.
    run.time_peer(
        "sytrf", 1, [&] { run.copy(a, ld); },
        [&] {
          must(C::pick(cusolverDnSsytrf, cusolverDnDsytrf, cusolverDnCsytrf, cusolverDnZsytrf)(
              cusolver(), CUBLAS_FILL_MODE_LOWER, n, ld.data<T>(), n, pivots.data<int>(), static_cast<T*>(work.get()),
              length, run.info()));
        });
  });
}

}  // namespace shoal::bench
