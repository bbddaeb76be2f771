#include <unsupported/Eigen/MatrixFunctions>

#include "ops/expm.hpp"

namespace shoal::bench {
namespace {

template <class T, int N>
void time_eigen(Run& run, const Buffer& a) {
  using Matrix = Eigen::Map<Eigen::Matrix<T, N, N>>;
  const Index n = run.n;
  const Buffer result = run.empty(run.dtype, run.n, run.n);
  run.time_peer(
      "Eigen", run.batch, [] {},
      [&] {
        for (Index m = 0; m < run.batch; ++m)
          Matrix(result.data<T>() + m * n * n, n, n) = Matrix(a.data<T>() + m * n * n, n, n).exp();
      });
}

}  // namespace

void expm_peers(Run& run, const Buffer& a) {
  with_type(run.dtype, [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      if (run.n == 3) return time_eigen<T, 3>(run, a);
      if (run.n == 4) return time_eigen<T, 4>(run, a);
      if (run.n == 8) return time_eigen<T, 8>(run, a);
    }
    time_eigen<T, Eigen::Dynamic>(run, a);
  });
}

}  // namespace shoal::bench
