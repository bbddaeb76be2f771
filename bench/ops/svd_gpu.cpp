#include "gpu.hpp"
#include "ops/svd.hpp"

namespace shoal::bench {

void svd_peers(Run& run, const Buffer& a, SvdResults results) {
  const bool vectors = results != SvdResults::values;
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    // gesvda refuses longer batches.
    const int n = run.n, count = int(std::min<Index>(run.batch, n <= 32 ? 32768 : 4096));
    const Buffer copy = run.empty(run.dtype, n, n), left = run.empty(run.dtype, n, n),
                 right = run.empty(run.dtype, n, n), values = run.empty(test::real_dtype(run.dtype), n);
    T *x = copy.data<T>(), *u = left.data<T>(), *v = right.data<T>();
    auto* s = values.data<typename C::Real>();
    const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    // U V^H, and V (V^H) without the scaling between them.
    const auto finish = [&](Index matrices) {
      const auto gemm = C::pick(cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
                                cublasZgemmStridedBatched);
      const T one = {1}, zero = {0};
      const Index size = Index{n} * n;
      if (results != SvdResults::polar) return;
      for (const auto& [left_factor, product] : {std::pair{u, x}, {v, u}}) {
        must(gemm(cublas(), CUBLAS_OP_N, CUBLAS_OP_C, n, n, n, &one, left_factor, n, size, v, n, size, &zero, product,
                  n, size, int(matrices)));
      }
    };
    // `size` and `solve` are a routine's two functions, each taking the arguments that the two do not share.
    const auto time = [&](const char* name, Index matrices, bool accurate, auto size, auto solve) {
      int length = 0;
      must(size(&length));
      const auto work = run.memory(length * sizeof(T));
      run.time_peer(
          name, matrices, [&] { run.copy(a, copy); },
          [&] { must(solve(static_cast<T*>(work.get()), length)), finish(matrices); }, accurate);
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

    if (n > 32) {
      // Through the polar decomposition.
      std::size_t device_bytes = 0, host_bytes = 0;
      must(cusolverDnXgesvdp_bufferSize(cusolver(), nullptr, job, 1, n, n, C::code, x, n, C::real_code, s, C::code, u,
                                        n, C::code, v, n, C::code, &device_bytes, &host_bytes));
      const auto work = run.memory(device_bytes);
      std::vector<char> host(host_bytes);
      double perturbation = 0;
      const auto solve = [&] {
        must(cusolverDnXgesvdp(cusolver(), nullptr, job, 1, n, n, C::code, x, n, C::real_code, s, C::code, u, n,
                               C::code, v, n, C::code, work.get(), device_bytes, host.data(), host_bytes, run.info(),
                               &perturbation));
        finish(1);
      };
      run.time_peer("Xgesvdp", 1, [&] { run.copy(a, copy); }, solve);
    }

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
