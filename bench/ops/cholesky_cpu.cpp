#include <Eigen/Cholesky>

#include "cpu.hpp"
#include "ops/cholesky.hpp"

namespace shoal::bench {
namespace {

template <class T, int N>
void time_eigen(Run& run, const Buffer& a, const Buffer& l) {
  using Matrix = Eigen::Matrix<T, N, N>;
  const Index n = run.n;
  run.time_peer(
      "Eigen", run.batch, [&] { run.copy(a, l); },
      [&] {
        for (Index m = 0; m < run.batch; ++m) {
          Eigen::Map<Matrix> matrix(l.data<T>() + m * n * n, n, n);
          run.info()[m] = Eigen::LLT<Eigen::Ref<Matrix>>(matrix).info();
        }
      });
}

}  // namespace

void cholesky_peers(Run& run, const Buffer& a) {
  with_type(run.dtype, [&]<class T>() {
    const int n = run.n;
    const Buffer l = run.empty(run.dtype, n, n);
    const Lapack potrf(run.dtype, "potrf", "potrf");
    run.time_peer(
        "OpenBLAS", run.batch, [&] { run.copy(a, l); },
        [&] {
          for (Index m = 0; m < run.batch; ++m) potrf("L", &n, l.data<T>() + m * n * n, &n, run.info());
        });
    switch (n) {
      case 3: return time_eigen<T, 3>(run, a, l);
      case 4: return time_eigen<T, 4>(run, a, l);
      case 8: return time_eigen<T, 8>(run, a, l);
      case 16: return time_eigen<T, 16>(run, a, l);
      default: return time_eigen<T, Eigen::Dynamic>(run, a, l);
    }
  });
}

void cholesky_solve_peers(Run& run, const Buffer& a, const Buffer& b) {
  with_type(run.dtype, [&]<class T>() {
    const int n = run.n, sides = 1;
    const Buffer x = run.empty(run.dtype, n);
    const Lapack potrs(run.dtype, "potrs", "potrs");
    run.time_peer(
        "OpenBLAS", run.batch, [&] { run.copy(b, x); },
        [&] {
          for (Index m = 0; m < run.batch; ++m)
            potrs("L", &n, &sides, a.data<T>() + m * n * n, &n, x.data<T>() + m * n, &n, run.info());
        });
  });
}

}  // namespace shoal::bench
