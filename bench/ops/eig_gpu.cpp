#include <omp.h>

#include "gpu.hpp"
#include "ops/eig.hpp"

namespace shoal::bench {
namespace {

// cuSOLVER has no batched routine, so one matrix tells its time.
void time_geev(Run& run, const Buffer& a, bool vectors) {
  with_cuda_type(run.dtype, [&]<class C>() {
    const int n = run.n;
    const Buffer copy = run.empty(run.dtype, n, n), w = run.empty(run.dtype, 2 * n), v = run.empty(run.dtype, n, n);
    const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    const auto call = [&](auto routine, auto... rest) {
      must(routine(cusolver(), nullptr, CUSOLVER_EIG_MODE_NOVECTOR, job, n, C::code, copy.data(), n, C::code, w.data(),
                   C::code, nullptr, n, C::code, v.data(), n, C::code, rest...));
    };
    std::size_t bytes = 0, host_bytes = 0;
    call(cusolverDnXgeev_bufferSize, &bytes, &host_bytes);
    const auto work = run.memory(bytes);
    std::vector<char> host(host_bytes);
    run.time_peer(
        "Xgeev", 1, [&] { run.copy(a, copy); },
        [&] { call(cusolverDnXgeev, work.get(), bytes, host.data(), host_bytes, run.info()); });
  });
}

}  // namespace

// The host's LAPACK gets the matrices for nothing, and enough of them to keep every core busy for milliseconds.
void eig_peers(Run& run, const Buffer& a, EigJob job) {
  const int threads = int(std::min<Index>(omp_get_num_procs(), run.batch));
  const Index each = std::max(32768 / (run.n * run.n), 1);
  time_lapack_eig(run, a, job, std::min(run.batch, each * threads), threads);
  if (job != EigJob::schur_form) time_geev(run, a, job == EigJob::vectors);
}

}  // namespace shoal::bench
