#include <Eigen/Eigenvalues>

#include "cpu.hpp"
#include "ops/eigh.hpp"

namespace shoal::bench {
namespace {

template <class T, int N>
void time_eigen(Run& run, const Buffer& a, const Buffer& w, const Buffer& v, bool vectors) {
  using Matrix = Eigen::Matrix<T, N, N>;
  using Solver = Eigen::SelfAdjointEigenSolver<Matrix>;
  const Index n = run.n;
  Solver solver(n);
  run.time_peer(
      "Eigen", run.batch, [] {},
      [&] {
        for (Index m = 0; m < run.batch; ++m) {
          solver.compute(Eigen::Map<const Matrix>(a.data<T>() + m * n * n, n, n),
                         vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
          Eigen::Map<typename Solver::RealVectorType>(w.data<typename Solver::RealScalar>() + m * n, n) =
              solver.eigenvalues();
          if (vectors) Eigen::Map<Matrix>(v.data<T>() + m * n * n, n, n) = solver.eigenvectors();
        }
      });
}

}  // namespace

void eigh_peers(Run& run, const Buffer& a, bool vectors) {
  with_type(run.dtype, [&]<class T>() {
    using R = decltype(std::real(T{}));
    const int n = run.n, length = 2 * n * n + 70 * n + 5000, integers = 5 * n + 3;
    const Buffer v = run.empty(run.dtype, n, n), w = run.empty(test::real_dtype(run.dtype), n);
    std::vector<T> work(length);
    std::vector<R> real_work(length);
    std::vector<int> integer_work(integers);
    const Lapack evd(run.dtype, "syevd", "heevd");
    const char* job = vectors ? "V" : "N";
    run.time_peer(
        "OpenBLAS", run.batch, [&] { run.copy(a, v); },
        [&] {
          for (Index m = 0; m < run.batch; ++m) {
            T* x = v.data<T>() + m * n * n;
            R* values = w.data<R>() + m * n;
            if constexpr (std::is_same_v<T, R>) {
              evd(job, "L", &n, x, &n, values, work.data(), &length, integer_work.data(), &integers, run.info());
            } else {
              evd(job, "L", &n, x, &n, values, work.data(), &length, real_work.data(), &length, integer_work.data(),
                  &integers, run.info());
            }
          }
        });
    switch (n) {
      case 3: return time_eigen<T, 3>(run, a, w, v, vectors);
      case 4: return time_eigen<T, 4>(run, a, w, v, vectors);
      case 8: return time_eigen<T, 8>(run, a, w, v, vectors);
      case 16: return time_eigen<T, 16>(run, a, w, v, vectors);
      default: return time_eigen<T, Eigen::Dynamic>(run, a, w, v, vectors);
    }
  });
}

void jacobi_peers(Run& run, const Buffer& a, const shoal_eigh_options& /*options*/) { eigh_peers(run, a, true); }

}  // namespace shoal::bench
