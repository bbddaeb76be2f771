// solve_triangular through BLAS, on copies that keep the operands' layouts.
#include "math/divisor.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/solve_triangular/methods.hpp"
#include "providers/lapack.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kTrsm = {"strsm", "dtrsm", "ctrsm", "ztrsm"}, kTrsv = {"strsv", "dtrsv", "ctrsv", "ztrsv"};

// Substitution with true division, since BLAS multiplies by the inverses of the diagonal.
template <class T>
void substitute(const TriangularSystem& s, Matrix<T> a, Matrix<T> x) {
  const int n = s.a.rows;
  for (int step = 0; step < n; ++step) {
    const int j = s.upper ? n - 1 - step : step, begin = s.upper ? j + 1 : 0;
    const auto divisor = Divisor<T>::of(a(j, j));
    for (int col = 0; col < s.x.cols; ++col) {
      T sum = x(j, col);
      for (int k = begin; k < begin + step; ++k) sum = mul_add(-a(j, k), x(k, col), sum);
      x(j, col) = sum / divisor;
    }
  }
}

template <class T>
void solve(Context& context, const TriangularSystem& s) {
  using R = Real<T>;
  const lapack::Function trsm(context, kTrsm, kDtype<T>), trsv(context, kTrsv, kDtype<T>);
  const int n = s.a.rows, k = s.b.cols;
  // BLAS sees a row-major matrix as its transpose.
  const bool a_by_rows = s.a.row_major(), x_by_rows = k > 1 && s.x.row_major();
  const char uplo = s.upper != a_by_rows ? 'U' : 'L', op = a_by_rows != x_by_rows ? 'T' : 'N';
  const char diag = s.unit_diagonal ? 'U' : 'N';
  const int skip = s.unit_diagonal ? 1 : 0, row = s.upper ? 0 : skip, col = s.upper ? skip : 0;

  const Index bytes = Index{n} * (Index{n} + k) * Index{sizeof(T)};
  lapack::for_each_matrix(context, s.a.count, bytes, double(n) * n * (k + 8), [&](Index m, std::byte* memory) {
    const Matrix<T> a = dense_like(reinterpret_cast<T*>(memory), s.a), x = dense_like(a.data + Index{n} * n, s.x);
    const bool a_finite = copy_matrix(starting_at(s.a.matrix<T>(m), row, col), starting_at(a, row, col), n - skip,
                                      n - skip, s.triangle());
    const bool b_finite = copy_matrix(s.b.matrix<T>(m), x, n, k);
    int first_zero = 0;
    bool extreme = false;
    for (int i = s.unit_diagonal ? 0 : n; i > 0; --i) {
      const R size = largest_part(a(i - 1, i - 1));
      if (size == 0) first_zero = i;
      extreme = extreme || size < kUnderflow<R> || size > 1 / kUnderflow<R>;
    }
    if (s.info != nullptr) {
      s.info[m] = std::int32_t(triangular_info<double>(a_finite ? first_zero : SHOAL_INFO_NOT_FINITE, b_finite));
      if (s.info[m] != 0) return fill_with_nan(s.x.matrix<T>(m), n, k, Part::all);
    }
    if (extreme) {
      substitute(s, a, x);
    } else if (k == 1) {
      trsv(uplo, op, diag, n, a.data, n, x.data, 1);
    } else if (x_by_rows) {
      trsm('R', uplo, op, diag, k, n, T(1), a.data, n, x.data, k);
    } else {
      trsm('L', uplo, op, diag, n, k, T(1), a.data, n, x.data, n);
    }
    copy_matrix(x, s.x.matrix<T>(m), n, k);
  });
}

}  // namespace

bool blas_fits(Context& context, const TriangularSystem& /*system*/) { return lapack::has<kTrsm, kTrsv>(context); }

void solve_triangular_blas(Context& context, const TriangularSystem& system) {
  with_type(system.a.dtype, [&]<class T>() { solve<T>(context, system); });
}

}  // namespace shoal::impl
