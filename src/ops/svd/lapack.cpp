// svd through LAPACK's divide and conquer.
#include "providers/lapack.hpp"

#include "ops/svd/conventions.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGesdd = {"sgesdd", "dgesdd", "cgesdd", "zgesdd"};

// Calls f(entry of x, that of `columns`) over the batch's shape, in bands of rows that stay in cache if x is row-major.
template <class T>
void for_pairs(const Batch& batch, Index m, Rows<T> columns, auto f) {
  const Matrix<T> x = batch.matrix<T>(m);
  const int band = x.row_major() ? 8 : batch.rows;
  for (int top = 0; top < batch.rows; top += band) {
    const int height = smaller(band, batch.rows - top);
    for (int j = 0; j < batch.cols; ++j) {
      T *from = &x(top, j), *own = columns[j] + top;
      if (x.row_stride == 1) {
        for (int i = 0; i < height; ++i) f(from[i], own[i]);
      } else {
        for (int i = 0; i < height; ++i) f(from[i * x.row_stride], own[i]);
      }
    }
  }
}

// Stores the leading block of a column-major matrix, plus `poison`.
template <class T>
void store_block(const Batch& to, Index m, Rows<T> columns, Real<T> poison) {
  if (!to) return;
  for_pairs(to, m, columns,
            [=, flip = to.conjugated](T& x, T own) { x = (flip ? conj(own) : own) + filled<T>(poison); });
}

// The largest part of `count` numbers, or Inf if one is not finite. Their bits are in the same order, and an integer
// maximum vectorizes.
template <class R>
R extent_of(const R* parts, Index count) {
  using Bits = std::conditional_t<sizeof(R) == 4, std::int32_t, std::int64_t>;
  Bits most = 0;
  for (Index k = 0; k < count; ++k) most = larger(most, bits_as<Bits>(parts[k]) & std::numeric_limits<Bits>::max());
  return bits_as<R>(smaller(most, bits_as<Bits>(kInfinity<R>)));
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

    for_pairs(p.a, m, a, [flip = p.a.conjugated](T x, T& own) { own = flip ? conj(x) : x; });
    R* parts = reinterpret_cast<R*>(a[0]);
    const Index count = Index{rows} * n * (kIsComplex<T> ? 2 : 1);
    const Scaling<R> scaling(extent_of(parts, count));
    for (Index k = 0; k < count; ++k) parts[k] = scaling.apply(parts[k]);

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
  // A square matrix by rows is its transpose by columns, and so are its factors.
  const bool transposes = problem.a.rows == problem.a.cols && problem.a.row_major();
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, transposes ? problem.transposed() : problem); });
}

}  // namespace shoal::impl
