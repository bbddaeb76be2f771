#include "gpu.hpp"
#include "ops/lstsq.hpp"

namespace shoal::bench {

// The vendor has nothing for matrices of any rank.
void lstsq_peers(Run& run, const Buffer& a, const Buffer& b, bool by_qr) {
  if (!by_qr) return;
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n, m = 2 * n;
    const Buffer matrices = run.empty(run.dtype, m, n), sides = run.empty(run.dtype, m);
    const auto x = run.pointers(matrices), y = run.pointers(sides);
    const auto solve = [&] {
      int status = 0;
      must(C::pick(cublasSgelsBatched, cublasDgelsBatched, cublasCgelsBatched, cublasZgelsBatched)(
          cublas(), CUBLAS_OP_N, m, n, 1, static_cast<T**>(x.get()), m, static_cast<T**>(y.get()), m, &status,
          run.info(), int(run.batch)));
    };
    run.time_peer("gelsBatched", run.batch, [&] { run.copy(a, matrices), run.copy(b, sides); }, solve);
  });
}

}  // namespace shoal::bench
