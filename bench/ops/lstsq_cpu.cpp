#include <limits>

#include "cpu.hpp"
#include "ops/lstsq.hpp"

namespace shoal::bench {

void lstsq_peers(Run& run, const Buffer& a, const Buffer& b, bool by_qr) {
  with_type(run.dtype, [&]<class T>() {
    using R = decltype(std::real(T{}));
    const int n = run.n, m = 2 * n, one = 1, length = 300 * n + 5000;
    const R rcond = m * std::numeric_limits<R>::epsilon();
    const Buffer matrices = run.empty(run.dtype, m, n), sides = run.empty(run.dtype, m);
    std::vector<T> work(length);
    std::vector<R> values(n), real_work(length);
    std::vector<int> integer_work(length);
    const Lapack routine(run.dtype, by_qr ? "gels" : "gelsd");
    const auto solve_all = [&] {
      for (Index k = 0; k < run.batch; ++k) {
        T *x = matrices.data<T>() + k * m * n, *y = sides.data<T>() + k * m;
        int rank = 0;
        const auto by_svd = [&](auto*... spaces) {
          routine(&m, &n, &one, x, &m, y, &m, values.data(), &rcond, &rank, work.data(), &length, spaces...,
                  run.info());
        };
        if (by_qr) {
          routine("N", &m, &n, &one, x, &m, y, &m, work.data(), &length, run.info());
        } else {
          std::is_same_v<T, R> ? by_svd(integer_work.data()) : by_svd(real_work.data(), integer_work.data());
        }
      }
    };
    run.time_peer("OpenBLAS", run.batch, [&] { run.copy(a, matrices), run.copy(b, sides); }, solve_all);
  });
}

}  // namespace shoal::bench
