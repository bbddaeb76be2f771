#include "ops/eig.hpp"

#include "cpu.hpp"
#include "shoal/eig.h"
#include "shoal/testing.h"

namespace shoal::bench {
namespace {

using namespace test;

// One thread's calls of geev or gees.
template <class T>
class LapackSolver {
 public:
  LapackSolver(shoal_dtype dtype, int n, EigJob job)
      : routine_(dtype, job == EigJob::schur_form ? "gees" : "geev"), job_(job), n_(n), length_(260 * n + 8192) {}

  void operator()(T* a, T* values, T* vectors) {
    if constexpr (std::is_floating_point_v<T>) {
      call(a, vectors, std::tuple(values, values + n_), std::tuple());
    } else {
      call(a, vectors, std::tuple(values), std::tuple(more_work_.data()));
    }
  }

 private:
  void call(T* a, T* vectors, auto values, auto more_work) {
    int sorted = 0, status = 0;
    const std::tuple rest = std::tuple_cat(std::tuple(vectors, &n_, work_.data(), &length_), more_work);
    if (job_ == EigJob::schur_form) {
      const std::tuple first("V", "N", &sorted, &n_, a, &n_, &sorted);  // nothing is selected
      return std::apply(routine_, std::tuple_cat(first, values, rest, std::tuple(&sorted, &status)));
    }
    const std::tuple first("N", job_ == EigJob::vectors ? "V" : "N", &n_, a, &n_);
    std::apply(routine_, std::tuple_cat(first, values, std::tuple(vectors, &n_), rest, std::tuple(&status)));
  }

  Lapack routine_;
  EigJob job_;
  int n_, length_;
  std::vector<T> work_ = std::vector<T>(length_), more_work_ = std::vector<T>(n_);
};

void time_eig(Run& run, EigJob job) {
  const int n = run.n;
  const shoal_dtype type = real_dtype(run.dtype) == SHOAL_FLOAT32 ? SHOAL_COMPLEX64 : SHOAL_COMPLEX128;
  const Buffer a = run.random(n, n), w = run.empty(type, n), v = run.empty(type, n, n);
  const auto solve = [&](const shoal_batch* to) { return shoal_eig(run.context.get(), a, w, to, run.info(), nullptr); };
  if (job == EigJob::vectors) {
    run.time_shoal([&] { return solve(v); }, {a, w, v}, 26.0 * n * n * n);
  } else {
    check(solve(v));  // the vectors, with which the values are checked
    run.time_shoal([&] { return solve(nullptr); }, {a, w}, 10.0 * n * n * n);
  }
  run.check_results([&](Index m) {
    const Mat x = run.fetch(a, m), vectors = run.fetch(v, m);
    double error = ratio(x * vectors - vectors * diagonal(run.fetch(w, m)), norm(x) * norm(vectors), n, run.dtype);
    for (int k = 0; k < n; ++k) error = std::max(error, orthogonality(block(vectors, 0, k, n, 1), run.dtype));
    return error;
  });
  if (run.with_peers) eig_peers(run, a, job);
}

void time_schur(Run& run) {
  const int n = run.n;
  const Buffer a = run.random(n, n), t = run.empty(run.dtype, n, n), z = run.empty(run.dtype, n, n);
  run.time_shoal([&] { return shoal_schur(run.context.get(), a, t, z, run.info(), nullptr); }, {a, t, z},
                 25.0 * n * n * n);
  run.check_results([&](Index m) {
    const Mat x = run.fetch(a, m), q = run.fetch(z, m);
    return std::max(ratio(x * q - q * run.fetch(t, m), norm(x), n, run.dtype), orthogonality(q, run.dtype));
  });
  if (run.with_peers) eig_peers(run, a, EigJob::schur_form);
}

const bool added = add("eig", [](Run& run) { time_eig(run, EigJob::vectors); }) &&
                   add("eigvals", [](Run& run) { time_eig(run, EigJob::values); }) && add("schur", time_schur);

}  // namespace

void time_lapack_eig(Run& run, const Buffer& a, EigJob job, Index count, int threads) {
  reinterpret_cast<void (*)(int)>(openblas("openblas_set_num_threads"))(1);
  with_type(run.dtype, [&]<class T>() {
    const Index n = run.n;
    std::vector<T> given(count * n * n), copy(given), vectors(given), values(count * 2 * n);
    check(shoal_testing_copy(run.context.get(), given.data(), a.data(), given.size() * sizeof(T)));
    std::vector solvers(threads, LapackSolver<T>(run.dtype, run.n, job));
    run.time_peer(
        threads == 1 ? "OpenBLAS" : "OpenBLAS_x" + std::to_string(threads), count, [&] { copy = given; },
        [&] {
#pragma omp parallel for num_threads(threads)
          for (int k = 0; k < threads; ++k)
            for (Index m = count * k / threads; m < count * (k + 1) / threads; ++m)
              solvers[k](&copy[m * n * n], &values[m * 2 * n], &vectors[m * n * n]);
        });
  });
}

}  // namespace shoal::bench
