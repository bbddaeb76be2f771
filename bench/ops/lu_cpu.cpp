#include "cpu.hpp"
#include "ops/lu.hpp"

namespace shoal::bench {
namespace {

char* matrix_of(const Run& run, const Buffer& buffer, Index m) {
  return buffer.data<char>() + m * (buffer.bytes / run.batch);
}

// Times call(matrix, pivots, m) on a copy of each matrix.
template <class Call>
void time_loop(Run& run, const Buffer& a, const Action& restore, Call call) {
  const Buffer copy = run.empty(run.dtype, run.n, run.n), pivots = run.empty(SHOAL_INT32, run.n);
  const Index bytes = Index(copy.bytes) / run.batch;
  run.time_peer(
      "OpenBLAS", run.batch, [&] { run.copy(a, copy), restore(); },
      [&] {
        for (Index m = 0; m < run.batch; ++m) call(copy.data<char>() + m * bytes, pivots.data<int>() + m * run.n, m);
      });
}

}  // namespace

void lu_factor_peers(Run& run, const Buffer& a) {
  const Lapack getrf(run.dtype, "getrf", "getrf");
  time_loop(run, a, [] {}, [&](char* x, int* pivots, Index) { getrf(&run.n, &run.n, x, &run.n, pivots, run.info()); });
}

void solve_peers(Run& run, const Buffer& a, const Buffer& b) {
  const Lapack gesv(run.dtype, "gesv", "gesv");
  const Buffer x = run.empty(run.dtype, run.n);
  const int one = 1;
  time_loop(
      run, a, [&] { run.copy(b, x); },
      [&](char* lu, int* pivots, Index m) {
        gesv(&run.n, &one, lu, &run.n, pivots, matrix_of(run, x, m), &run.n, run.info());
      });
}

void lu_solve_peers(Run& run, const Buffer& lu, const Buffer& pivots, const Buffer& b) {
  const Lapack getrs(run.dtype, "getrs", "getrs");
  const Buffer x = run.empty(run.dtype, run.n);
  const int one = 1;
  const auto solve_all = [&] {
    for (Index m = 0; m < run.batch; ++m)
      getrs("N", &run.n, &one, matrix_of(run, lu, m), &run.n, matrix_of(run, pivots, m), matrix_of(run, x, m), &run.n,
            run.info());
  };
  run.time_peer("OpenBLAS", run.batch, [&] { run.copy(b, x); }, solve_all);
}

void inv_peers(Run& run, const Buffer& a) {
  const Lapack getrf(run.dtype, "getrf", "getrf"), getri(run.dtype, "getri", "getri");
  const int length = 64 * run.n;
  std::vector<std::complex<double>> work(length);
  time_loop(
      run, a, [] {},
      [&](char* x, int* pivots, Index) {
        getrf(&run.n, &run.n, x, &run.n, pivots, run.info());
        getri(&run.n, x, &run.n, pivots, work.data(), &length, run.info());
      });
}

}  // namespace shoal::bench
