#include <Eigen/Eigenvalues>

#include "ops/eig.hpp"

namespace shoal::bench {
namespace {

template <class T, int N>
void time_eigen(Run& run, const Buffer& a, EigJob job) {
  using Matrix = Eigen::Matrix<T, N, N>;
  constexpr bool kReal = std::is_floating_point_v<T>;
  using Solver = std::conditional_t<kReal, Eigen::EigenSolver<Matrix>, Eigen::ComplexEigenSolver<Matrix>>;
  using Schur = std::conditional_t<kReal, Eigen::RealSchur<Matrix>, Eigen::ComplexSchur<Matrix>>;
  const Index n = run.n;
  std::vector<typename Solver::ComplexScalar> values(run.batch * n), vectors(run.batch * n * n);
  std::vector<T> factors(job == EigJob::schur_form ? 2 * vectors.size() : 0);
  Solver solver(n);
  Schur schur(n);
  run.time_peer(
      "Eigen", run.batch, [] {},
      [&] {
        for (Index m = 0; m < run.batch; ++m) {
          const Eigen::Map<const Matrix> x(a.data<T>() + m * n * n, n, n);
          if (job == EigJob::schur_form) {
            schur.compute(x);
            Eigen::Map<Matrix>(&factors[2 * m * n * n], n, n) = schur.matrixT();
            Eigen::Map<Matrix>(&factors[(2 * m + 1) * n * n], n, n) = schur.matrixU();
            continue;
          }
          solver.compute(x, job == EigJob::vectors);
          Eigen::Map<typename Solver::EigenvalueType>(&values[m * n], n) = solver.eigenvalues();
          if (job == EigJob::vectors)
            Eigen::Map<Eigen::Matrix<typename Solver::ComplexScalar, N, N>>(&vectors[m * n * n], n, n) =
                solver.eigenvectors();
        }
      });
}

}  // namespace

void eig_peers(Run& run, const Buffer& a, EigJob job) {
  time_lapack_eig(run, a, job, run.batch, 1);
  with_type(run.dtype, [&]<class T>() {
    // GCC's time grows faster than the number of these solvers: twenty of them take it more than seven minutes.
    if constexpr (std::is_floating_point_v<T>) {
      if (run.n == 3) return time_eigen<T, 3>(run, a, job);
      if (run.n == 4) return time_eigen<T, 4>(run, a, job);
      if (run.n == 8) return time_eigen<T, 8>(run, a, job);
    }
    time_eigen<T, Eigen::Dynamic>(run, a, job);
  });
}

}  // namespace shoal::bench
