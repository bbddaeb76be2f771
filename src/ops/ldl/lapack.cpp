// ldl_factor through LAPACK, on a column-major copy.
#include "providers/lapack.hpp"

#include <numeric>

#include "ops/common/one_matrix.hpp"
#include "ops/ldl/lanes.hpp"
#include "ops/ldl/methods.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kSytrf = {"ssytrf", "dsytrf", "csytrf", "zsytrf"},
                          kHetrf = {"ssytrf", "dsytrf", "chetrf", "zhetrf"};
constexpr int kPanel = 64;  // the columns of work space that let LAPACK run blocked

// Returns whether what is read is finite.
template <class T>
bool read_triangle(const Matrix<T>& a, const Matrix<T>& to, const LdlFormat& format) {
  const int n = format.n, row = format.upper ? 0 : 1, col = 1 - row;
  bool finite = copy_matrix(starting_at(a, row, col), starting_at(to, row, col), n - 1, n - 1, format.triangle());
  for (int i = 0; i < n; ++i) finite &= is_finite(to(i, i) = format.on_diagonal(a.get(i, i)));
  return finite;
}

template <class T>
int factor_without_lapack(const Matrix<T>& ld, int* pivots, T* work, const LdlFormat& format) {
  using Factorization = LaneLdl<T, int, StoredTriangle<T>>;
  auto* found = reinterpret_cast<Real<T>*>(work);
  auto* rows = reinterpret_cast<typename Factorization::Row*>(work + format.n);
  const Real<T> info = Factorization(format.n, {ld.data, 1, format.n, format}, format, rows).factor(found);
  for (int k = 0; k < format.n; ++k) pivots[format.stored(k)] = int(found[k]);
  return int(info);
}

template <class T>
void factor(Context& context, const LdlProblem& p) {
  const LdlFormat format = p.format;
  const lapack::Function trf(context, format.hermitian ? kHetrf : kSytrf, kDtype<T>);
  const int n = format.n;
  const Index bytes = Index{n} * ((Index{n} + kPanel) * Index{sizeof(T)} + Index{sizeof(int)});
  lapack::for_each_matrix(context, p.a.count, bytes, double(n) * n * (n / 3.0 + 50), [&](Index m, std::byte* memory) {
    const Matrix<T> a = p.a.matrix<T>(m), ld = {reinterpret_cast<T*>(memory), 1, n};
    T* work = &ld(0, n);
    int* pivots = reinterpret_cast<int*>(work + Index{kPanel} * n);
    if (read_triangle(a, ld, format)) {
      trf(format.upper ? 'U' : 'L', n, ld.data, n, pivots, work, kPanel * n, p.info + m);
      // LAPACK multiplies by the inverse of a pivot, which overflows if that is subnormal.
      if (!copy_matrix(ld, ld, n, n, format.triangle()) && read_triangle(a, ld, format))
        p.info[m] = factor_without_lapack(ld, pivots, work, format);
      copy_matrix(ld, p.ld.matrix<T>(m), n, n, format.triangle(), true);
    } else {
      p.info[m] = SHOAL_INFO_NOT_FINITE;
      fill_with_nan(p.ld.matrix<T>(m), n, n, Part::all);
      std::iota(pivots, pivots + n, 1);
    }
    const Matrix<std::int32_t> to = p.pivots.matrix<std::int32_t>(m);
    for (int k = 0; k < n; ++k) to(k, 0) = pivots[k];
  });
}

}  // namespace

bool lapack_fits(Context& context, const LdlProblem& /*problem*/) { return lapack::has<kSytrf, kHetrf>(context); }

void ldl_lapack(Context& context, const LdlProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { factor<T>(context, problem); });
}

}  // namespace shoal::impl
