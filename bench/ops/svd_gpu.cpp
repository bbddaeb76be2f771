#include "gpu.hpp"
#include "ops/svd.hpp"

namespace shoal::bench {

void svd_peers(Run& run, const Buffer& a, bool vectors) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    // gesvda refuses longer batches.
    const int n = run.n, count = int(std::min<Index>(run.batch, n <= 32 ? 32768 : 4096));
    const Buffer copy = run.empty(run.dtype, n, n), left = run.empty(run.dtype, n, n),
                 right = run.empty(run.dtype, n, n), values = run.empty(test::real_dtype(run.dtype), n);
    T *x = copy.data<T>(), *u = left.data<T>(), *v = right.data<T>();
    auto* s = values.data<typename C::Real>();
    const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    // `size` and `solve` are a routine's two functions, each taking the arguments that the two do not share.
    const auto time = [&](const char* name, Index matrices, bool accurate, auto size, auto solve) {
      int length = 0;
      must(size(&length));
      const auto work = run.memory(length * sizeof(T));
      run.time_peer(
          name, matrices, [&] { run.copy(a, copy); }, [&] { must(solve(static_cast<T*>(work.get()), length)); },
          accurate);
    };

    gesvdjInfo_t settings = nullptr;
    must(cusolverDnCreateGesvdjInfo(&settings));
    if (n <= 32) {
      const auto size = C::pick(cusolverDnSgesvdjBatched_bufferSize, cusolverDnDgesvdjBatched_bufferSize,
                                cusolverDnCgesvdjBatched_bufferSize, cusolverDnZgesvdjBatched_bufferSize);
      const auto solve = C::pick(cusolverDnSgesvdjBatched, cusolverDnDgesvdjBatched, cusolverDnCgesvdjBatched,
                                 cusolverDnZgesvdjBatched);
      time(
          "gesvdjBatched", count, true,
          [&](int* length) { return size(cusolver(), job, n, n, x, n, s, u, n, v, n, length, settings, count); },
          [&](T* work, int length) {
            return solve(cusolver(), job, n, n, x, n, s, u, n, v, n, work, length, run.info(), settings, count);
          });
    } else {
      // What PyTorch calls for each matrix.
      const auto size = C::pick(cusolverDnSgesvdj_bufferSize, cusolverDnDgesvdj_bufferSize,
                                cusolverDnCgesvdj_bufferSize, cusolverDnZgesvdj_bufferSize);
      const auto solve = C::pick(cusolverDnSgesvdj, cusolverDnDgesvdj, cusolverDnCgesvdj, cusolverDnZgesvdj);
      time(
          "gesvdj", 1, true,
          [&](int* length) { return size(cusolver(), job, 1, n, n, x, n, s, u, n, v, n, length, settings); },
          [&](T* work, int length) {
            return solve(cusolver(), job, 1, n, n, x, n, s, u, n, v, n, work, length, run.info(), settings);
          });
    }
    must(cusolverDnDestroyGesvdjInfo(settings));

    const auto size = C::pick(cusolverDnSgesvdaStridedBatched_bufferSize, cusolverDnDgesvdaStridedBatched_bufferSize,
                              cusolverDnCgesvdaStridedBatched_bufferSize, cusolverDnZgesvdaStridedBatched_bufferSize);
    const auto solve = C::pick(cusolverDnSgesvdaStridedBatched, cusolverDnDgesvdaStridedBatched,
                               cusolverDnCgesvdaStridedBatched, cusolverDnZgesvdaStridedBatched);
    const Index apart = Index{n} * n;
    time(
        "gesvdaStridedBatched", count, false,
        [&](int* length) {
          return size(cusolver(), job, n, n, n, x, n, apart, s, n, u, n, apart, v, n, apart, length, count);
        },
        [&](T* work, int length) {
          return solve(cusolver(), job, n, n, n, x, n, apart, s, n, u, n, apart, v, n, apart, work, length, run.info(),
                       nullptr, count);
        });
  });
}

}  // namespace shoal::bench
