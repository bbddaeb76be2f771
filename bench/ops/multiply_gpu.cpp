#include "gpu.hpp"
#include "ops/multiply.hpp"

namespace shoal::bench {

void matmul_peers(Run& run, const Buffer& a, const Buffer& b, int m, int k, int n) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const Buffer c = run.empty(run.dtype, m, n);
    const T one = {1}, zero = {};
    run.time_peer(
        "gemmStridedBatched", run.batch, [] {},
        [&] {
          must(C::pick(cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
                       cublasZgemmStridedBatched)(cublas(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data<T>(), n,
                                                  Index{k} * n, a.data<T>(), k, Index{m} * k, &zero, c.data<T>(), n,
                                                  Index{m} * n, int(run.batch)));
        });
  });
}

}  // namespace shoal::bench
