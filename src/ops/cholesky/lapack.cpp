// cholesky through LAPACK, on a copy that is laid out as the factor is.
#include "providers/lapack.hpp"

#include "ops/cholesky/ways.hpp"
#include "ops/common/one_matrix.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kPotrf = {"spotrf", "dpotrf", "cpotrf", "zpotrf"};

template <class T>
void factor(Context& context, const CholeskyProblem& p) {
  const lapack::Function potrf(context, kPotrf, kDtype<T>);
  const int n = p.a.rows;
  const Index bytes = Index{n} * n * Index{sizeof(T)};
  lapack::for_each_matrix(context, p.a.count, bytes, double(n) * n * (n / 3.0 + 20), [&](Index m, std::byte* memory) {
    const Matrix<T> a = p.a.matrix<T>(m), l = dense_like(reinterpret_cast<T*>(memory), p.factor);
    bool finite = copy_matrix(starting_at(a, 1, 0), starting_at(l, 1, 0), n - 1, n - 1, Part::lower);
    for (int i = 0; i < n; ++i) finite &= is_finite(l(i, i) = T(real(a(i, i))));
    int info = SHOAL_INFO_NOT_FINITE;
    // LAPACK sees a row-major matrix as its transpose, whose U is L^T.
    if (finite) potrf(p.factor.row_major() ? 'U' : 'L', n, l.data, n, &info);
    // OpenBLAS passes over a pivot that an overflow has made NaN.
    for (int i = 0; i < (info == 0 ? n : info - 1); ++i)
      if (!is_finite(l(i, i))) info = i + 1;
    p.info[m] = info;
    if (info != 0) return fill_with_nan(p.factor.matrix<T>(m), n, n, p.written());
    copy_matrix(l, p.factor.matrix<T>(m), n, n, Part::lower, !p.keep_upper);
  });
}

}  // namespace

bool cholesky_lapack_available(Context& context) { return lapack::has<kPotrf>(context); }

void cholesky_lapack(Context& context, const CholeskyProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { factor<T>(context, problem); });
}

}  // namespace shoal::impl
