#include "gpu.hpp"
#include "ops/lu.hpp"

namespace shoal::bench {
namespace {

// A copy of a batch for a peer to overwrite.
template <class T>
struct Copy {
  Copy(const Run& run, const Buffer& original)
      : buffer(run.empty(run.dtype, int(original.description.rows), int(original.description.cols))),
        table(run.pointers(buffer)) {}
  T** pointers() const { return static_cast<T**>(table.get()); }

  Buffer buffer;
  std::shared_ptr<void> table;
};

template <class C, class T = typename C::Element>
void getrf_batched(const Run& run, const Copy<T>& a, const Buffer& pivots) {
  must(C::pick(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched)(
      cublas(), run.n, a.pointers(), run.n, pivots.data<int>(), run.info(), int(run.batch)));
}

}  // namespace

void lu_factor_peers(Run& run, const Buffer& a) {
  with_cuda_type(run.dtype, [&]<class C>() {
    using T = typename C::Element;
    const int n = run.n;
    const Copy<T> lu(run, a);
    const Buffer pivots = run.empty(SHOAL_INT32, n);
    const Action restore = [&] { run.copy(a, lu.buffer); };
    run.time_peer("getrfBatched", run.batch, restore, [&] { getrf_batched<C>(run, lu, pivots); });
    if (n < 256 && run.batch > 16) return;

    T* first = lu.buffer.template data<T>();
    int length = 0;
    must(C::pick(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize, cusolverDnCgetrf_bufferSize,
                 cusolverDnZgetrf_bufferSize)(cusolver(), n, n, first, n, &length));
    const auto work = run.memory(length * sizeof(T));
    run.time_peer("getrf", 1, restore, [&] {
      must(C::pick(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf)(
          cusolver(), n, n, first, n, static_cast<T*>(work.get()), pivots.data<int>(), run.info()));
    });
  });
}

void solve_peers(Run& run, const Buffer& a, const Buffer& b) {
  with_cuda_type(run.dtype, [&]<class C>() {
    const int n = run.n;
    const Copy<typename C::Element> lu(run, a), x(run, b);
    const Buffer pivots = run.empty(SHOAL_INT32, n);
    const Action restore = [&] { run.copy(a, lu.buffer), run.copy(b, x.buffer); };
    run.time_peer("getrfBatched+getrsBatched", run.batch, restore, [&] {
      int status = 0;
      getrf_batched<C>(run, lu, pivots);
      must(C::pick(cublasSgetrsBatched, cublasDgetrsBatched, cublasCgetrsBatched, cublasZgetrsBatched)(
          cublas(), CUBLAS_OP_N, n, 1, lu.pointers(), n, pivots.data<int>(), x.pointers(), n, &status, int(run.batch)));
    });
  });
}

void inv_peers(Run& run, const Buffer& a) {
  with_cuda_type(run.dtype, [&]<class C>() {
    const int n = run.n, count = int(run.batch);
    const Copy<typename C::Element> lu(run, a), x(run, a);
    const Buffer pivots = run.empty(SHOAL_INT32, n);
    const Action restore = [&] { run.copy(a, lu.buffer); };
    run.time_peer("getrfBatched+getriBatched", count, restore, [&] {
      getrf_batched<C>(run, lu, pivots);
      must(C::pick(cublasSgetriBatched, cublasDgetriBatched, cublasCgetriBatched, cublasZgetriBatched)(
          cublas(), n, lu.pointers(), n, pivots.data<int>(), x.pointers(), n, run.info(), count));
    });
    if (n > 32) return;
    run.time_peer("matinvBatched", count, restore, [&] {
      must(C::pick(cublasSmatinvBatched, cublasDmatinvBatched, cublasCmatinvBatched, cublasZmatinvBatched)(
          cublas(), n, lu.pointers(), n, x.pointers(), n, run.info(), count));
    });
  });
}

}  // namespace shoal::bench
