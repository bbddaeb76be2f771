// Pivoted QR through LAPACK.
#include "providers/lapack.hpp"

#include <algorithm>

#include "math/householder.hpp"
#include "ops/pivoted_qr/methods.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGeqp3 = {"sgeqp3", "dgeqp3", "cgeqp3", "zgeqp3"};

template <class T>
void factor_each(Context& context, const PivotedQr& p) {
  using R = Real<T>;
  const lapack::Function geqp3(context, kGeqp3, kDtype<T>);
  const int m = p.a.rows, n = p.a.cols, length = 66 * (n + 1);
  const auto body = [&](Index matrix, std::byte* memory) {
    T *work = reinterpret_cast<T*>(memory), *tau = p.tau.pointer<T>(matrix);
    R* norms = reinterpret_cast<R*>(work + length);
    int *pivots = reinterpret_cast<int*>(work + length + Index{2} * n), status = 0;
    const Rows<T> a = {p.factors.pointer<T>(matrix), m};
    Extent<R> extent, result;
    std::for_each(a[0], a[n], [&](const T& x) { extent.add(x); });
    // The pivots depend on the columns' lengths, so all columns share the factor that keeps their norms in range.
    const R power = extent.largest > 1 / kUnderflow<R> ? 1 / kEps<R> : (extent.largest < kUnderflow<R> ? kEps<R> : 1);
    std::for_each(a[0], a[n], [&](T& x) { x = x * (1 / power); });
    std::fill_n(pivots, n, 0);
    const bool finite = is_finite(extent.value());
    if (finite && kIsComplex<T>) geqp3(m, n, a[0], m, pivots, tau, work, length, norms, &status);
    if (finite && !kIsComplex<T>) geqp3(m, n, a[0], m, pivots, tau, work, length, &status);
    for (int j = 0; j < n; ++j) std::for_each(a[j], a[j] + smaller(j + 1, m), [&](T& x) { result.add(x = x * power); });
    const auto info = p.info[matrix] = std::int32_t(qr_info<R>(finite, is_finite(result.value())));
    const Matrix<std::int32_t> permutation = p.permutation.matrix<std::int32_t>(matrix);
    for (int j = 0; j < n; ++j) permutation(j, 0) = info == 0 ? pivots[j] - 1 : j;
  };
  lapack::for_each_matrix(context, p.a.count, (length + Index{3} * n) * Index{sizeof(T)},
                          double(m) * n * (p.steps() + 50), body);
}

}  // namespace

bool pivoted_lapack_loads(Context& context, const PivotedQr& /*problem*/) { return lapack::has<kGeqp3>(context); }

void pivoted_lapack(Context& context, const PivotedQr& problem) {
  through_factors(context, problem, [](Context& c, const PivotedQr& p) {
    with_type(p.a.dtype, [&]<class T>() { factor_each<T>(c, p); });
  });
}

}  // namespace shoal::impl
