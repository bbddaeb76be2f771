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
  T* first() const { return buffer.data<T>(); }
  T** pointers() const { return static_cast<T**>(table.get()); }

  Buffer buffer;
  std::shared_ptr<void> table;
};

template <class C, class T = typename C::Element>
void getrf_batched(const Run& run, const Copy<T>& a, const Buffer& pivots) {
  must(C::pick(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched)(
      cublas(), run.n, a.pointers(), run.n, pivots.data<int>(), run.info(), int(run.batch)));
}

template <class C, class T = typename C::Element>
void getrs_batched(const Run& run, const Copy<T>& lu, const Buffer& pivots, const Copy<T>& x) {
  int status = 0;
  must(C::pick(cublasSgetrsBatched, cublasDgetrsBatched, cublasCgetrsBatched, cublasZgetrsBatched)(
      cublas(), CUBLAS_OP_N, run.n, 1, lu.pointers(), run.n, pivots.data<int>(), x.pointers(), run.n, &status,
      int(run.batch)));
}

// Times cuSOLVER on the first matrix, where a loop over it may win: getrf if `factor`, and getrs for `sides` columns.
template <class C, class T = typename C::Element>
void time_loop(Run& run, const Action& restore, const Buffer& a, const Buffer& pivots, bool factor, T* x = nullptr,
               int sides = 0) {
  const int n = run.n;
  if (n < 256 && run.batch > 16) return;
  int length = 0;
  must(C::pick(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize, cusolverDnCgetrf_bufferSize,
               cusolverDnZgetrf_bufferSize)(cusolver(), n, n, a.data<T>(), n, &length));
  const auto work = run.memory(length * sizeof(T));
  run.time_peer(sides == 0 ? "getrf" : (factor ? "getrf+getrs" : "getrs"), 1, restore, [&] {
    if (factor)
      must(C::pick(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf)(
          cusolver(), n, n, a.data<T>(), n, static_cast<T*>(work.get()), pivots.data<int>(), run.info()));
    if (sides != 0)
      must(C::pick(cusolverDnSgetrs, cusolverDnDgetrs, cusolverDnCgetrs, cusolverDnZgetrs)(
          cusolver(), CUBLAS_OP_N, n, sides, a.data<T>(), n, pivots.data<int>(), x, n, run.info()));
  });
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
    time_loop<C>(run, restore, lu.buffer, pivots, true);
  });
}

void solve_peers(Run& run, const Buffer& a, const Buffer& b) {
  with_cuda_type(run.dtype, [&]<class C>() {
    const int n = run.n;
    const Copy<typename C::Element> lu(run, a), x(run, b);
    const Buffer pivots = run.empty(SHOAL_INT32, n);
    const Action restore = [&] { run.copy(a, lu.buffer), run.copy(b, x.buffer); };
    run.time_peer("getrfBatched+getrsBatched", run.batch, restore,
                  [&] { getrf_batched<C>(run, lu, pivots), getrs_batched<C>(run, lu, pivots, x); });
    time_loop<C>(run, restore, lu.buffer, pivots, true, x.first(), 1);
  });
}

void lu_solve_peers(Run& run, const Buffer& factors, const Buffer& pivots, const Buffer& b) {
  with_cuda_type(run.dtype, [&]<class C>() {
    const Copy<typename C::Element> lu(run, factors), x(run, b);
    run.copy(factors, lu.buffer);
    const Action restore = [&] { run.copy(b, x.buffer); };
    run.time_peer("getrsBatched", run.batch, restore, [&] { getrs_batched<C>(run, lu, pivots, x); });
    time_loop<C>(run, restore, lu.buffer, pivots, false, x.first(), 1);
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
    time_loop<C>(run, restore, lu.buffer, pivots, true, x.first(), n);
    if (n > 32) return;
    run.time_peer("matinvBatched", count, restore, [&] {
      must(C::pick(cublasSmatinvBatched, cublasDmatinvBatched, cublasCmatinvBatched, cublasZmatinvBatched)(
          cublas(), n, lu.pointers(), n, x.pointers(), n, run.info(), count));
    });
  });
}

}  // namespace shoal::bench
