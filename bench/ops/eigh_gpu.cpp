#include "gpu.hpp"
#include "ops/eigh.hpp"

namespace shoal::bench {
namespace {

constexpr int kLargestSyevjOrder = 32;

void time_syevj(Run& run, const Buffer& a, bool vectors, const shoal_eigh_options& options) {
  with_cuda_type(run.dtype, [&]<class C>() {
    const int n = run.n, count = int(run.batch);
    const Buffer copy = run.empty(run.dtype, n, n), values = run.empty(test::real_dtype(run.dtype), n);
    auto* x = copy.data<typename C::Element>();
    auto* w = values.data<typename C::Real>();
    const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    const auto lower = CUBLAS_FILL_MODE_LOWER;
    syevjInfo_t settings = nullptr;
    must(cusolverDnCreateSyevjInfo(&settings));
    if (options.max_sweeps != 0) must(cusolverDnXsyevjSetMaxSweeps(settings, options.max_sweeps));
    must(cusolverDnXsyevjSetSortEig(settings, options.unsorted == 0));
    int length = 0;
    must(C::pick(cusolverDnSsyevjBatched_bufferSize, cusolverDnDsyevjBatched_bufferSize,
                 cusolverDnCheevjBatched_bufferSize,
                 cusolverDnZheevjBatched_bufferSize)(cusolver(), job, lower, n, x, n, w, &length, settings, count));
    const auto work = run.memory(length * sizeof *x);
    const Action restore = [&] { run.copy(a, copy); };
    run.time_peer("syevjBatched", count, restore, [&] {
      must(C::pick(cusolverDnSsyevjBatched, cusolverDnDsyevjBatched, cusolverDnCheevjBatched, cusolverDnZheevjBatched)(
          cusolver(), job, lower, n, x, n, w, static_cast<decltype(x)>(work.get()), length, run.info(), settings,
          count));
    });
    must(cusolverDnDestroySyevjInfo(settings));
  });
}

}  // namespace

void jacobi_peers(Run& run, const Buffer& a, const shoal_eigh_options& options) {
  run.n <= kLargestSyevjOrder ? time_syevj(run, a, true, options) : eigh_peers(run, a, true);
}

void eigh_peers(Run& run, const Buffer& a, bool vectors) {
  if (run.n <= kLargestSyevjOrder) time_syevj(run, a, vectors, {});
  with_cuda_type(run.dtype, [&]<class C>() {
    const int n = run.n;
    const Buffer copy = run.empty(run.dtype, n, n), values = run.empty(test::real_dtype(run.dtype), n);
    auto* x = copy.data<typename C::Element>();
    auto* w = values.data<typename C::Real>();
    const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    const auto lower = CUBLAS_FILL_MODE_LOWER;
    const Action restore = [&] { run.copy(a, copy); };
    std::size_t bytes = 0, host_bytes = 0;

    // It fails at 65,536 matrices, and takes 270 KB of work space for each.
    const Index count = std::min<Index>(run.batch, 32768);
    must(cusolverDnXsyevBatched_bufferSize(cusolver(), nullptr, job, lower, n, C::code, x, n, C::real_code, w, C::code,
                                           &bytes, &host_bytes, count));
    auto work = run.memory(bytes);
    std::vector<char> host(host_bytes);
    run.time_peer("XsyevBatched", count, restore, [&] {
      must(cusolverDnXsyevBatched(cusolver(), nullptr, job, lower, n, C::code, x, n, C::real_code, w, C::code,
                                  work.get(), bytes, host.data(), host_bytes, run.info(), count));
    });

    // One matrix stands for a loop, which cannot win where small matrices are many.
    if (run.batch > 16 && n <= 128) return;
    must(cusolverDnXsyevd_bufferSize(cusolver(), nullptr, job, lower, n, C::code, x, n, C::real_code, w, C::code,
                                     &bytes, &host_bytes));
    work = run.memory(bytes), host.resize(host_bytes);
    run.time_peer("Xsyevd", 1, restore, [&] {
      must(cusolverDnXsyevd(cusolver(), nullptr, job, lower, n, C::code, x, n, C::real_code, w, C::code, work.get(),
                            bytes, host.data(), host_bytes, run.info()));
    });
  });
}

}  // namespace shoal::bench
