#include "gpu.hpp"
#include "ops/solve_triangular.hpp"

namespace shoal::bench {

void solve_triangular_peers(Run& run, const Buffer& a, const Buffer& b) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n, sides = int(b.description.cols);
    const Buffer x = run.empty(run.dtype, n, sides);
    const auto as = run.pointers(a), xs = run.pointers(x);
    const Action restore = [&] { run.copy(b, x); };
    const T one = {1};
    run.time_peer("trsmBatched", run.batch, restore, [&] {
      must(C::pick(cublasStrsmBatched, cublasDtrsmBatched, cublasCtrsmBatched, cublasZtrsmBatched)(
          cublas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, sides, &one,
          static_cast<T**>(as.get()), n, static_cast<T**>(xs.get()), n, int(run.batch)));
    });
    if (run.batch > 16) return;
    run.time_peer("trsm", 1, restore, [&] {
      must(C::pick(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
          cublas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, sides, &one,
          a.data<T>(), n, x.data<T>(), n));
    });
  });
}

}  // namespace shoal::bench
