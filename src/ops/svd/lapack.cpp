// svd through LAPACK's divide and conquer.
#include "providers/lapack.hpp"

#include "ops/svd/conventions.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGesdd = {"sgesdd", "dgesdd", "cgesdd", "zgesdd"};

// Stores the leading block of a column-major matrix, plus `poison`.
template <class T>
void store_block(const Batch& to, Index m, Rows<T> columns, Real<T> poison) {
  if (!to) return;
  const Matrix<T> x = to.matrix<T>(m);
  for (int j = 0; j < to.cols; ++j)
    for (int i = 0; i < to.rows; ++i) x.set(i, j, columns[j][i] + filled<T>(poison));
}

template <class T>
void solve(Context& context, const SvdProblem& p) {
  using R = Real<T>;
  const lapack::Function gesdd(context, kGesdd, kDtype<T>);
  const int rows = p.a.rows, n = p.a.cols;
  const char job = p.u.cols > n ? 'A' : (p.u || p.vh ? 'S' : 'N');
  const int u_cols = job == 'A' ? rows : (job == 'S' ? n : 0), v_cols = job == 'N' ? 0 : n;
  // The documented minima, and what lets the reductions run blocked.
  const int work_length = (kIsComplex<T> ? 1 : 4) * n * v_cols + 64 * (rows + 2 * n + 80);
  const Index real_length = kIsComplex<T> ? Index{v_cols} * (5 * n + 2 * rows) + Index{7} * n : 0;
  const Index elements = Index{rows} * (n + u_cols) + Index{n} * v_cols + work_length;
  const Index bytes = elements * Index{sizeof(T)} + (n + real_length) * Index{sizeof(R)} + Index{32} * n;

  lapack::for_each_matrix(context, p.a.count, bytes, 3.0 * rows * n * (n + 100), [&](Index m, std::byte* memory) {
    const Rows<T> a = {reinterpret_cast<T*>(memory), rows}, u = {a[n], rows}, vh = {u[u_cols], n};
    T* work = vh[v_cols];
    R *s = reinterpret_cast<R*>(work + work_length), *real_work = s + n;
    int* integer_work = reinterpret_cast<int*>(real_work + real_length);

    const Matrix<T> given = p.a.matrix<T>(m);
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < rows; ++i) a[j][i] = given.get(i, j);
    const Scaling<R> scaling = scale_columns<WholeColumns>(rows, n, a, R(1));

    int status = 0;
    if constexpr (kIsComplex<T>) {
      gesdd(job, rows, n, a[0], rows, s, u[0], rows, vh[0], n, work, work_length, real_work, integer_work, &status);
    } else {
      gesdd(job, rows, n, a[0], rows, s, u[0], rows, vh[0], n, work, work_length, integer_work, &status);
    }

    for (int k = 0; k < n; ++k) s[k] = unscaled(s[k], scaling, p);
    Outcome<R>{eigh_info<R>(scaling.finite(), status == 0, is_finite(s[0])), scaling.excess()}.store(p, m);
    const R poison = p.info[m] == 0 ? 0 : kNaN<R>;
    store_block(p.s, m, Rows<R>{s, n}, poison);
    store_block(p.u, m, u, poison);
    store_block(p.vh, m, vh, poison);
  });
}

}  // namespace

bool svd_lapack_fits(Context& context, const SvdProblem& p) {
  // It counts in 32 bits.
  return p.a.rows * larger<Index>(Index{p.a.cols} + 16, p.u.cols) < 1 << 28 && lapack::has<kGesdd>(context);
}

void svd_lapack(Context& context, const SvdProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
