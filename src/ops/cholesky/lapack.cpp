// cholesky through LAPACK: in the factor's own memory if that is dense, else on a copy that is laid out like it.
#include "providers/lapack.hpp"

#include "ops/cholesky/methods.hpp"
#include "ops/common/one_matrix.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kPotrf = {"spotrf", "dpotrf", "cpotrf", "zpotrf"};

template <class T>
void clear_upper(const Matrix<T>& a, int n) {
  const bool by_rows = a.row_major();
  for (int line = 0; line < n; ++line)
    for (int k = by_rows ? line + 1 : 0; k < (by_rows ? n : line); ++k) (by_rows ? a(line, k) : a(k, line)) = T(0);
}

template <class T>
void factor(Context& context, const CholeskyProblem& p) {
  const lapack::Function potrf(context, kPotrf, kDtype<T>);
  const int n = p.a.rows;
  const bool direct = p.factor.compact() && !p.factor.conjugated;
  const Index bytes = direct ? 0 : Index{n} * n * Index{sizeof(T)};
  lapack::for_each_matrix(context, p.a.count, bytes, double(n) * n * (n / 3.0 + 20), [&](Index m, std::byte* memory) {
    const Matrix<T> a = p.a.matrix<T>(m), result = p.factor.matrix<T>(m);
    const Matrix<T> l = direct ? result : dense_like(reinterpret_cast<T*>(memory), p.factor);
    bool finite = copy_matrix(starting_at(a, 1, 0), starting_at(l, 1, 0), n - 1, n - 1, Part::lower);
    for (int i = 0; i < n; ++i) finite &= is_finite(l(i, i) = T(real(a(i, i))));
    int info = SHOAL_INFO_NOT_FINITE;
    // LAPACK sees a row-major matrix as its transpose, whose U is L^T.
    if (finite) potrf(p.factor.row_major() ? 'U' : 'L', n, l.data, n, &info);
    // OpenBLAS passes over a pivot that an overflow has made NaN.
    for (int i = 0; i < (info == 0 ? n : info - 1); ++i)
      if (!is_finite(l(i, i))) info = i + 1;
    p.info[m] = info;
    if (info != 0) return fill_with_nan(result, n, n, p.written());
    if (!direct) copy_matrix(l, result, n, n, Part::lower);
    if (!p.keep_upper) clear_upper(result, n);
  });
}

}  // namespace

bool lapack_fits(Context& context, const CholeskyProblem& /*problem*/) { return lapack::has<kPotrf>(context); }

void cholesky_lapack(Context& context, const CholeskyProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { factor<T>(context, problem); });
}

}  // namespace shoal::impl
