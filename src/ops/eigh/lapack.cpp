// eigh through LAPACK's divide and conquer.
#include "providers/lapack.hpp"

#include <algorithm>
#include <numeric>

#include "math/conventions.hpp"
#include "ops/common/turning_copy.hpp"
#include "ops/eigh/diagonal.hpp"
#include "ops/eigh/methods.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kEvd = {"ssyevd", "dsyevd", "cheevd", "zheevd"};

// Returns whether the matrix in `columns` is graded, and if so lists its rows in `origins` from the largest down, which
// is how LAPACK's reduction of a lower triangle should meet them.
template <class T, class R = Real<T>>
bool order_rows(Rows<T> columns, int n, const RowSizes<R>& rows, R* sizes, int* origins) {
  for (int i = 0; i < n; ++i) sizes[i] = rows.of(n, i, [&](int j) { return columns[smaller(i, j)][larger(i, j)]; });
  if (!rows.small(*std::min_element(sizes, sizes + n))) return false;
  std::iota(origins, origins + n, 0);
  std::sort(origins, origins + n, [&](int i, int j) { return std::pair(sizes[j], i) < std::pair(sizes[i], j); });
  return true;
}

template <class T>
void solve(Context& context, const Eigenproblem& p) {
  using R = Real<T>;
  const lapack::Function evd(context, kEvd, kDtype<T>);
  const int n = p.a.rows, blocked = 64 * (n + 80);  // what lets the reduction and its transformation run blocked
  const bool vectors = bool(p.v);
  const int squares = vectors ? n * n : 0, integers = 5 * n + 3;
  const int work_length = blocked + 6 * n + 1 + 2 * squares;
  const int real_length = kIsComplex<T> ? 5 * n + 1 + 2 * squares : 0;
  const Index bytes = (Index{n} * n + work_length) * Index{sizeof(T)} + (Index{n} + real_length) * Index{sizeof(R)} +
                      Index{4} * (integers + n);

  lapack::for_each_matrix(context, p.a.count, bytes, double(n) * n * (n + 100), [&](Index m, std::byte* memory) {
    const Rows<T> columns = {reinterpret_cast<T*>(memory), n};
    T* work = columns[n];
    R *d = reinterpret_cast<R*>(work + work_length), *real_work = d + n;
    int *integer_work = reinterpret_cast<int*>(real_work + real_length), *origins = integer_work + integers;

    const Matrix<T> a = p.a.matrix<T>(m);
    Extent<R> extent;
    turning_copy(a, Matrix<T>{columns.data, 1, n}, n, n);  // nothing looks at the other triangle
    for (int j = 0; j < n; ++j)
      for (int i = j + 1; i < n; ++i) extent.add(columns[j][i]);
    const bool diagonal = extent.largest == 0;
    for (int j = 0; j < n; ++j) extent.add(columns[j][j] = d[j] = real(a(j, j)));
    if (diagonal && is_finite(extent.value())) return write_diagonal_results<T>(p, m, n, d);
    const Scaling<R> scaling = lifted_scaling(extent.value());
    for (int j = 0; j < n; ++j)
      for (int i = j; i < n; ++i) columns[j][i] = scaling.apply(columns[j][i]);
    const bool graded = order_rows(columns, n, {scaling.apply(extent.largest)}, d, origins);
    for (int j = 0; j < n && graded; ++j)
      for (int i = j; i < n; ++i) columns[j][i] = scaling.apply(a.hermitian(origins[i], origins[j]));

    int status = 0;
    const char job = vectors ? 'V' : 'N';
    if constexpr (kIsComplex<T>) {
      evd(job, 'L', n, columns[0], n, d, work, work_length, real_work, real_length, integer_work, integers, &status);
    } else {
      evd(job, 'L', n, columns[0], n, d, work, work_length, integer_work, integers, &status);
    }

    const bool in_range = is_finite(scaling.undo(d[0])) && is_finite(scaling.undo(d[n - 1]));
    p.info[m] = static_cast<std::int32_t>(eigh_info<R>(scaling.finite(), status == 0, in_range));
    const R poison = p.info[m] == 0 ? 0 : kNaN<R>;
    const Matrix<R> w = p.w.matrix<R>(m);
    for (int k = 0; k < p.w.rows; ++k) w(k, 0) = scaling.undo(d[p.first + k]) + poison;
    if (!vectors) return;
    for (int k = 0; k < p.w.rows; ++k) {
      T* x = columns[p.first + k];
      for (int i = 0; i < n && graded; ++i) work[origins[i]] = x[i];
      if (graded) std::copy_n(work, n, x);
      finish_vector(n, x, poison);
    }
    turning_copy(Matrix<T>{columns[p.first], 1, n}, p.v.matrix<T>(m), n, p.w.rows);
  });
}

}  // namespace

bool lapack_fits(Context& context, const Eigenproblem& p) {
  constexpr int kLargestOrder = 32'000;  // the work space is counted in 32 bits
  return !p.jacobi() && p.a.rows <= kLargestOrder && lapack::has<kEvd>(context);
}

void eigh_lapack(Context& context, const Eigenproblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
