#include "gpu.hpp"
#include "ops/qr.hpp"

namespace shoal::bench {

void qr_peers(Run& run, const Buffer& a, bool with_q) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n;
    const Buffer copy = run.empty(run.dtype, n, n), taus = run.empty(run.dtype, n);
    T *x = copy.data<T>(), *tau = taus.data<T>();
    const Action restore = [&] { run.copy(a, copy); };

    // Beyond that it takes seconds, and loses to the loop below.
    if (!with_q && n < 384) {
      const auto matrices = run.pointers(copy), vectors = run.pointers(taus);
      run.time_peer("geqrfBatched", run.batch, restore, [&] {
        int status = 0;
        must(C::pick(cublasSgeqrfBatched, cublasDgeqrfBatched, cublasCgeqrfBatched, cublasZgeqrfBatched)(
            cublas(), n, n, static_cast<T**>(matrices.get()), n, static_cast<T**>(vectors.get()), &status,
            int(run.batch)));
      });
    }
    if (!with_q && n <= 128 && run.batch > 16) return;

    // There is no batched routine that forms Q. A loop is timed on one matrix.
    int length = 0, q_length = 0;
    must(C::pick(cusolverDnSgeqrf_bufferSize, cusolverDnDgeqrf_bufferSize, cusolverDnCgeqrf_bufferSize,
                 cusolverDnZgeqrf_bufferSize)(cusolver(), n, n, x, n, &length));
    must(C::pick(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
                 cusolverDnZungqr_bufferSize)(cusolver(), n, n, n, x, n, tau, &q_length));
    const auto memory = run.memory(std::max(length, q_length) * sizeof(T));
    T* work = static_cast<T*>(memory.get());
    run.time_peer(with_q ? "geqrf+orgqr" : "geqrf", 1, restore, [&] {
      must(C::pick(cusolverDnSgeqrf, cusolverDnDgeqrf, cusolverDnCgeqrf, cusolverDnZgeqrf)(cusolver(), n, n, x, n, tau,
                                                                                           work, length, run.info()));
      if (with_q)
        must(C::pick(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr)(
            cusolver(), n, n, n, x, n, tau, work, q_length, run.info()));
    });
  });
}

// A loop, timed on one matrix.
void ormqr_peers(Run& run, const Buffer& factors, const Buffer& tau, const Buffer& c) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n;
    const Buffer x = run.empty(run.dtype, n, n);
    const auto call = [&](auto routine, auto... rest) {
      must(routine(cusolver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_N, n, n, n, factors.data<T>(), n, tau.data<T>(), x.data<T>(),
                   n, rest...));
    };
    int length = 0;
    call(C::pick(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize, cusolverDnCunmqr_bufferSize,
                 cusolverDnZunmqr_bufferSize),
         &length);
    const auto work = run.memory(length * sizeof(T));
    const auto ormqr = C::pick(cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr);
    run.time_peer(
        "ormqr", 1, [&] { run.copy(c, x); }, [&] { call(ormqr, static_cast<T*>(work.get()), length, run.info()); });
  });
}

}  // namespace shoal::bench
