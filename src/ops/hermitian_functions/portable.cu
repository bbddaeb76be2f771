// V f(w) V^H as a matrix product.
#include "ops/common/for_each.hpp"
#include "ops/hermitian_functions/spectrum.hpp"
#include "ops/multiply/multiply.hpp"

namespace shoal::impl {
namespace {

template <class R>
struct MapSpectrum {
  Eigenproblem eigen;
  ScalarFunction f;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      const int n = eigen.w.rows;
      eigen.info[m] = static_cast<std::int32_t>(map_spectrum(n, n, eigen.w.pointer<R>(m), f, R(eigen.info[m])));
    };
  }
};

template <class T>
struct ScaleColumns {
  Eigenproblem eigen;
  Batch scaled;
  SHOAL_INLINE auto operator()(Index m) const {
    return [w = eigen.w.pointer<Real<T>>(m), v = eigen.v.matrix<T>(m), x = scaled.matrix<T>(m)](int i, int k) {
      x(i, k) = v(i, k) * w[k];
    };
  }
};

// Makes the result exactly Hermitian, or NaN.
template <class T>
struct Mirror {
  Batch result;
  const std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = result.matrix<T>(m), failed = info[m] != 0](int i, int j) {
      if (failed || i <= j) x.set(i, j, failed ? filled<T>(kNaN<T>) : x.hermitian(i, j));
    };
  }
};

}  // namespace

void rebuild_by_product(Context& context, const Eigenproblem& eigen, const ScalarFunction& f, const Batch& spare,
                        const Batch& result) {
  with_type(result.dtype, [&]<class T>() {
    for_each_element(context, eigen.w.block(0, 0, 1, 1), MapSpectrum<Real<T>>{eigen, f});
    for_each_element(context, spare, ScaleColumns<T>{eigen, spare});
    multiply(context, spare, eigen.v.adjoint(), result);
    for_each_element(context, result, Mirror<T>{result, eigen.info});
  });
}

}  // namespace shoal::impl
